package promql

// ReadError wraps each error that a Storage returns to the engine, to distinguish it from an evaluation
// error. Its text can contain a ClickHouse exception, so it must not be sent to a client.
type ReadError struct{ Err error }

func (e ReadError) Error() string { return e.Err.Error() }

func (e ReadError) Unwrap() error { return e.Err }
