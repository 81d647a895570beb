package querymetric

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// Combine merges a query's updates into one metric without modifying them. updates
// must yield at least one, oldest first. Memory use is the result plus one update.
func Combine(updates iter.Seq[Update]) Combined {
	var c Combined
	var pages *pageList
	for u := range updates {
		if pages == nil {
			c.Metric, pages = u.Metric, newPageList(u.PageMetrics)
			setIfZero(&c.CreateDate, &u.Arrived)
			continue
		}
		c.mergeFirstValues(&u.Metric)
		c.mergeMonotonicFields(&u.Metric)
		c.mergeCounts(&u)
		for _, page := range u.PageMetrics {
			pages.mergePage(page, u.Mode)
		}
	}
	c.PageMetrics = pages.sortPages()
	c.NumPages = len(c.PageMetrics)
	for _, page := range c.PageMetrics {
		c.NumResults = c.NumResults.addSaturating(page.Pagesize)
	}
	if c.LastUpdated != nil {
		c.ElapsedTime = max(0, int64(*c.LastUpdated-*c.CreateDate))
	}
	return c
}

func (m *Metric) mergeFirstValues(u *Metric) {
	setIfZero(&m.QueryType, u.QueryType)
	setIfZero(&m.User, u.User)
	setIfZero(&m.UserDN, u.UserDN)
	setIfZero(&m.Query, u.Query)
	setIfZero(&m.QueryName, u.QueryName)
	setIfZero(&m.QueryLogic, u.QueryLogic)
	setIfZero(&m.QueryAuthorizations, u.QueryAuthorizations)
	setIfZero(&m.ColumnVisibility, u.ColumnVisibility)
	setIfZero(&m.Host, u.Host)
	setIfZero(&m.ErrorCode, u.ErrorCode)
	setIfZero(&m.ErrorMessage, u.ErrorMessage)
	setIfZero(&m.BeginDate, u.BeginDate)
	setIfZero(&m.EndDate, u.EndDate)
	setIfNil(&m.ProxyServers, u.ProxyServers)
	setIfNil(&m.PositiveSelectors, u.PositiveSelectors)
	setIfNil(&m.NegativeSelectors, u.NegativeSelectors)
}

// mergeMonotonicFields merges the fields that never decrease, and the plan of the newest update.
func (m *Metric) mergeMonotonicFields(u *Metric) {
	isNewer := m.LastUpdated == nil || u.LastUpdated == nil || *u.LastUpdated > *m.LastUpdated
	if isNewer {
		m.Plan = cmp.Or(u.Plan, m.Plan)
		m.LastUpdated = cmp.Or(u.LastUpdated, m.LastUpdated)
	}
	setIfZero(&m.Plan, u.Plan)
	m.SetupTime = max(m.SetupTime, u.SetupTime)
	m.CreateCallTime = max(m.CreateCallTime, u.CreateCallTime)
	m.LoginTime = max(m.LoginTime, u.LoginTime)
	if m.Lifecycle < Closed {
		m.Lifecycle = max(m.Lifecycle, u.Lifecycle)
	}
}

func (m *Metric) mergeCounts(u *Update) {
	totals := m.countFields()
	for i, n := range u.countFields() {
		if u.Mode == Complete {
			*totals[i] = *n
		} else {
			*totals[i] = totals[i].addSaturating(*n)
		}
	}
}

// addSaturating returns the sum, clamped to math.MaxInt64.
func (c Count) addSaturating(n Count) Count { return c + min(n, math.MaxInt64-c) }

func setIfZero[T comparable](field *T, value T) { *field = cmp.Or(*field, value) }

func setIfNil(field *[]string, value []string) {
	if *field == nil {
		*field = value
	}
}

func setIfUnset(field *Int, value Int) {
	if *field == Unset {
		*field = value
	}
}

// pageList indexes pages, so that merging one takes constant time. If several pages
// have the same uuid or number, the earliest matches.
type pageList struct {
	pages         []Page
	byUUID        map[string]int
	byNumber      map[Int]int
	maxPageNumber Int
}

func newPageList(first []Page) *pageList {
	l := &pageList{pages: append([]Page{}, first...), byUUID: map[string]int{}, byNumber: map[Int]int{}}
	for i := range l.pages {
		l.indexPage(i)
	}
	return l
}

func (l *pageList) indexPage(i int) {
	page := &l.pages[i]
	if _, exists := l.byUUID[page.uuid()]; !exists && page.uuid() != "" {
		l.byUUID[page.uuid()] = i
	}
	if _, exists := l.byNumber[page.PageNumber]; !exists && page.PageNumber != Unset {
		l.byNumber[page.PageNumber] = i
	}
	l.maxPageNumber = max(l.maxPageNumber, page.PageNumber)
}

func (l *pageList) mergePage(page Page, mode Mode) {
	i, matched := l.byUUID[page.uuid()]
	if !matched && mode == Complete {
		i, matched = l.byNumber[page.PageNumber]
	}
	if matched {
		l.pages[i].mergeUnsetFields(&page)
	} else {
		if mode != Complete {
			page.PageNumber = Int(Count(l.maxPageNumber).addSaturating(1))
		}
		i, l.pages = len(l.pages), append(l.pages, page)
	}
	l.indexPage(i)
}

func (l *pageList) sortPages() []Page {
	slices.SortStableFunc(l.pages, func(a, b Page) int { return cmp.Compare(a.PageNumber, b.PageNumber) })
	return l.pages
}

func (p *Page) uuid() string {
	if p.PageUUID == nil {
		return ""
	}
	return *p.PageUUID
}

func (p *Page) mergeUnsetFields(u *Page) {
	setIfZero(&p.Host, u.Host)
	setIfZero(&p.PageUUID, u.PageUUID)
	setIfZero(&p.Pagesize, u.Pagesize)
	setIfZero(&p.PageRequested, u.PageRequested)
	setIfZero(&p.PageReturned, u.PageReturned)
	setIfUnset(&p.PageNumber, u.PageNumber)
	setIfUnset(&p.ReturnTime, u.ReturnTime)
	setIfUnset(&p.CallTime, u.CallTime)
	setIfUnset(&p.SerializationTime, u.SerializationTime)
	setIfUnset(&p.BytesWritten, u.BytesWritten)
	setIfUnset(&p.LoginTime, u.LoginTime)
}
