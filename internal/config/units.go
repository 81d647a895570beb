package config

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/confmap"
)

var daysPattern = regexp.MustCompile(`(?i)^\s*(\d{1,5})\s*(|d|days?|w|weeks?|y|years?)\s*$`)

// parseDays returns the days that a value such as 30d, 2 weeks or 72h means, rounded up.
func parseDays(text string) (days int, ok bool) {
	if match := daysPattern.FindStringSubmatch(text); match != nil {
		count, err := strconv.Atoi(match[1])
		daysPerUnit := map[byte]int{'d': 1, 'w': 7, 'y': 365}[strings.ToLower(match[2] + "d")[0]]
		return count * daysPerUnit, err == nil
	}
	duration, err := time.ParseDuration(text)
	return int((duration + oneDay - 1) / oneDay), err == nil && duration > 0
}

// checkUnits rejects a retention that is written in the wrong unit, with an error that says what to write.
func checkUnits(conf *confmap.Conf) error {
	var errs []error
	for _, key := range conf.AllKeys() {
		text, isText := conf.Get(key).(string)
		if !isText {
			continue
		}
		days, ok := parseDays(text)
		if !ok {
			days = 30
		}
		root, _, _ := strings.Cut(key, confmap.KeyDelimiter)
		if _, err := time.ParseDuration(text); key == "ttl" && err != nil {
			errs = append(errs, fmt.Errorf("ttl: %q is not a duration, whose largest unit is h: for %d days, write `ttl: %dh` or `retention_days: %[2]d`", text, days, 24*days))
		} else if root == "retention_days" || key == "cold_storage::after_days" {
			errs = append(errs, fmt.Errorf("%s: %q is not an integer: for %d days, write %[3]d with no unit and no quotes", key, text, days))
		}
	}
	return errors.Join(errs...)
}
