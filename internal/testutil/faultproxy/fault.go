package faultproxy

import (
	"math"
	"math/rand/v2"
	"strings"

	"github.com/ClickHouse/ch-go/proto"
)

// Always, passed as the INSERT count n, keeps a fault active until ClearFaults.
const Always = math.MaxInt

type fault int

const (
	faultDrop fault = iota
	faultStall
	faultFail
	faultReject
	faultTruncate
)

// rule injects a fault into the next INSERTs whose query text contains substring, which may be empty.
// If several rules match, the oldest applies.
type rule struct {
	fault     fault
	substring string
	remaining int
	exception proto.Exception // only for faultReject
}

// DropReplies lets the next n INSERTs whose text contains substring commit, then closes their
// connections instead of forwarding the acknowledgment. An INSERT that the server rejects does not count toward n.
func (p *Proxy) DropReplies(n int, substring string) {
	p.addRule(rule{fault: faultDrop, remaining: n, substring: substring})
}

// StallReplies is like DropReplies, but sends only the first byte of a packet and leaves the
// connection open until the client closes it or CloseConnections is called.
func (p *Proxy) StallReplies(n int, substring string) {
	p.addRule(rule{fault: faultStall, remaining: n, substring: substring})
}

// FailInserts closes the connections of the next n matching INSERTs before the server receives them.
func (p *Proxy) FailInserts(n int, substring string) {
	p.addRule(rule{fault: faultFail, remaining: n, substring: substring})
}

// RejectInserts responds to the next n matching INSERTs with a server exception, such as
// proto.ErrTooManyParts, and closes their connections. The server does not receive them.
func (p *Proxy) RejectInserts(n int, substring string, code proto.Error, message string) {
	p.addRule(rule{fault: faultReject, remaining: n, substring: substring, exception: proto.Exception{Code: code, Name: "DB::Exception", Message: message}})
}

// TruncateInserts closes the connections of the next n matching INSERTs partway through their
// data. An INSERT that sends no blocks does not count toward n.
func (p *Proxy) TruncateInserts(n int, substring string) {
	p.addRule(rule{fault: faultTruncate, remaining: n, substring: substring})
}

func (p *Proxy) addRule(r rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = append(p.rules, &r)
}

// Probabilities holds the probability of each fault per INSERT. The sum should not exceed 1.
type Probabilities struct {
	Drop, Stall, Fail, Truncate float64
}

type randomInjector struct {
	random        *rand.Rand
	probabilities Probabilities
}

// InjectRandomFaults injects random faults into the INSERTs that match no rule. seed determines the
// sequence of faults, but not the order of concurrent INSERTs.
func (p *Proxy) InjectRandomFaults(seed uint64, probabilities Probabilities) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.injector = &randomInjector{random: rand.New(rand.NewPCG(seed, 0)), probabilities: probabilities}
}

func (i *randomInjector) sampleRule() *rule {
	sample := i.random.Float64()
	for f, probability := range []float64{faultDrop: i.probabilities.Drop, faultStall: i.probabilities.Stall, faultFail: i.probabilities.Fail, faultTruncate: i.probabilities.Truncate} {
		if sample -= probability; sample < 0 {
			return &rule{fault: fault(f)}
		}
	}
	return nil
}

// ClearFaults removes random faults, throttling and all rules, and resumes listening. It does not
// affect the fault of an in-flight INSERT.
func (p *Proxy) ClearFaults() {
	p.mu.Lock()
	p.rules, p.injector, p.bytesPerSecond = nil, nil, 0
	p.mu.Unlock()
	p.StartListening()
}

// claimRule returns the rule for an INSERT, or nil. The caller must then call recordFault or releaseRule.
func (p *Proxy) claimRule(query string) *rule {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.counts.Inserts++
	for _, r := range p.rules {
		if r.remaining > 0 && strings.Contains(query, r.substring) {
			r.remaining--
			return r
		}
	}
	if p.injector != nil {
		return p.injector.sampleRule()
	}
	return nil
}

// releaseRule reverts claimRule for an INSERT that ended before its fault was injected.
func (p *Proxy) releaseRule(r *rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r.remaining++
}

func (p *Proxy) recordFault(f fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := &p.counts
	*[]*int{faultDrop: &c.Dropped, faultStall: &c.Stalled, faultFail: &c.Failed, faultReject: &c.Rejected, faultTruncate: &c.Truncated}[f]++
}
