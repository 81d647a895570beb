// Package querymetric stores query execution metrics, in the data model of DataWave's
// Query Metric Service. Updates are appended to one ClickHouse table, and Combine
// merges a query's updates at read time.
package querymetric

// Unset is the value of a timing or a page number that no update has reported.
const Unset Int = -1

// Metric has the fields of one update, or of all of a query's updates combined.
// Times are in milliseconds.
type Metric struct {
	QueryID             string       `json:"queryId"`
	QueryType           *string      `json:"queryType,omitzero"`
	User                *string      `json:"user,omitzero"`
	UserDN              *string      `json:"userDN,omitzero"`
	Query               *string      `json:"query,omitzero"`
	QueryName           *string      `json:"queryName,omitzero"`
	QueryLogic          *string      `json:"queryLogic,omitzero"`
	QueryAuthorizations *string      `json:"queryAuthorizations,omitzero"`
	ColumnVisibility    *string      `json:"columnVisibility,omitzero"`
	Host                *string      `json:"host,omitzero"`
	ErrorCode           *string      `json:"errorCode,omitzero"`
	ErrorMessage        *string      `json:"errorMessage,omitzero"`
	BeginDate           *Date        `json:"beginDate,omitzero"`
	EndDate             *Date        `json:"endDate,omitzero"`
	ProxyServers        []string     `json:"proxyServers,omitzero"`
	PositiveSelectors   []string     `json:"positiveSelectors,omitzero"`
	NegativeSelectors   []string     `json:"negativeSelectors,omitzero"`
	CreateDate          *Date        `json:"createDate,omitzero"`
	Parameters          []Parameter  `json:"parameters,omitzero"`
	Predictions         []Prediction `json:"predictions,omitzero"`
	LastUpdated         *Date        `json:"lastUpdated,omitzero"`
	SetupTime           Int          `json:"setupTime"`
	CreateCallTime      Int          `json:"createCallTime"`
	LoginTime           Int          `json:"loginTime"`
	Plan                *string      `json:"plan,omitzero"`
	SourceCount         Count        `json:"sourceCount"`
	NextCount           Count        `json:"nextCount"`
	SeekCount           Count        `json:"seekCount"`
	YieldCount          Count        `json:"yieldCount"`
	DocSize             Count        `json:"docSize"`
	DocRanges           Count        `json:"docRanges"`
	FiRanges            Count        `json:"fiRanges"`
	// RowsRead and BytesRead extend DataWave's model, and merge like its counts.
	RowsRead    Count     `json:"rowsRead"`
	BytesRead   Count     `json:"bytesRead"`
	Lifecycle   Lifecycle `json:"lifecycle"`
	PageMetrics []Page    `json:"pageMetrics"`
}

// NewMetric returns an update in which only the query id is set.
func NewMetric(queryID string) Metric {
	return Metric{QueryID: queryID, SetupTime: Unset, CreateCallTime: Unset, LoginTime: Unset, PageMetrics: []Page{}}
}

// Parameter is one of a query's arguments.
type Parameter struct {
	Name  string `json:"name"`
	Value Text   `json:"value"`
}

// Prediction is an entry of a metric's predictions.
type Prediction struct {
	Name       string `json:"name"`
	Prediction *Float `json:"prediction,omitzero"`
}

// Page is one page of a query's results.
type Page struct {
	Host              *string `json:"host,omitzero"`
	PageUUID          *string `json:"pageUuid,omitzero"`
	Pagesize          Count   `json:"pagesize"`
	PageRequested     Date    `json:"pageRequested"`
	PageReturned      Date    `json:"pageReturned"`
	PageNumber        Int     `json:"pageNumber"`
	ReturnTime        Int     `json:"returnTime"`
	CallTime          Int     `json:"callTime"`
	SerializationTime Int     `json:"serializationTime"`
	BytesWritten      Int     `json:"bytesWritten"`
	LoginTime         Int     `json:"loginTime"`
}

// NewPage returns a page with every field unset.
func NewPage() Page {
	return Page{PageNumber: Unset, ReturnTime: Unset, CallTime: Unset, SerializationTime: Unset, BytesWritten: Unset, LoginTime: Unset}
}

// Lifecycle is a query's state. Closed and all later states are terminal.
type Lifecycle uint8

// The lifecycle states, in ascending order.
const (
	None Lifecycle = iota
	Defined
	Initialized
	Results
	Closed
	Cancelled
	MaxResults
	NextTimeout
	Timeout
	Shutdown
	MaxWork
)

var lifecycleNames = []string{
	"NONE", "DEFINED", "INITIALIZED", "RESULTS", "CLOSED", "CANCELLED", "MAXRESULTS", "NEXTTIMEOUT", "TIMEOUT", "SHUTDOWN", "MAXWORK",
}

// Mode is DataWave's metricType: whether an update's counts and pages are incremental or cumulative.
type Mode string

const (
	// Distributed is one host's increment since its last update.
	Distributed Mode = "DISTRIBUTED"
	// Complete is the cumulative state of the query.
	Complete Mode = "COMPLETE"
)

// Update is a stored update.
type Update struct {
	Metric
	Mode    Mode
	Arrived Date
}

// Combined is a query's merged metric and its derived fields.
type Combined struct {
	Metric
	NumPages   int   `json:"numPages"`
	NumResults Count `json:"numResults"`
	// ElapsedTime is LastUpdated minus CreateDate, and at least 0.
	ElapsedTime int64 `json:"elapsedTime"`
}

func (m *Metric) countFields() []*Count {
	return []*Count{
		&m.SourceCount, &m.NextCount, &m.SeekCount, &m.YieldCount, &m.DocSize, &m.DocRanges, &m.FiRanges, &m.RowsRead, &m.BytesRead,
	}
}
