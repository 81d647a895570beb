package reader

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"go.opentelemetry.io/collector/pdata/plog"
)

// severityLevels lists OpenTelemetry's levels in ascending order. Each has numbersPerLevel severity numbers, from 1.
var severityLevels = []string{"trace", "debug", "info", "warn", "error", "fatal"}

const numbersPerLevel = 4

// normalizedSeverityTextExpr is severity_text in the form of the keys of severityByText.
const normalizedSeverityTextExpr = "lower(trimBoth(severity_text))"

// severityByText maps OpenTelemetry's level names, and those of common logging libraries, to severity numbers.
var severityByText = func() map[string]plog.SeverityNumber {
	severities := map[string]plog.SeverityNumber{
		"verbose": plog.SeverityNumberTrace, "information": plog.SeverityNumberInfo, "informational": plog.SeverityNumberInfo,
		"notice": plog.SeverityNumberInfo2, "warning": plog.SeverityNumberWarn, "err": plog.SeverityNumberError, "severe": plog.SeverityNumberError,
		"crit": plog.SeverityNumberFatal, "critical": plog.SeverityNumberFatal, "alert": plog.SeverityNumberFatal,
		"emerg": plog.SeverityNumberFatal, "emergency": plog.SeverityNumberFatal, "panic": plog.SeverityNumberFatal,
	}
	for level, name := range severityLevels {
		severities[name] = plog.SeverityNumber(level*numbersPerLevel + 1)
		for i := 2; i <= numbersPerLevel; i++ {
			severities[name+strconv.Itoa(i)] = plog.SeverityNumber(level*numbersPerLevel + i)
		}
	}
	return severities
}()

// addMinSeverity tests severity_number, or severity_text if the record has no number.
func (w *whereClause) addMinSeverity(minSeverity plog.SeverityNumber) {
	var texts []string
	for text, severity := range severityByText {
		if severity >= minSeverity {
			texts = append(texts, text)
		}
	}
	slices.Sort(texts)
	w.addCondition("severity_number >= %s OR severity_number = 0 AND %s IN %s", w.bindInt(int64(minSeverity)), normalizedSeverityTextExpr, w.bindStringArray(texts))
}

// buildSeverityLevelExpr returns SQL for a record's element of severityLevels, or "unspecified". It agrees with addMinSeverity.
func (w *whereClause) buildSeverityLevelExpr() string {
	texts := slices.Sorted(maps.Keys(severityByText))
	numbers := make([]plog.SeverityNumber, len(texts))
	for i, text := range texts {
		numbers[i] = severityByText[text]
	}
	number := fmt.Sprintf("if(severity_number = 0, transform(%s, %s, %s, toInt32(0)), severity_number)",
		normalizedSeverityTextExpr, w.bindStringArray(texts), bindIntArray(w, "Int32", numbers))
	return fmt.Sprintf("arrayElement(%s, intDiv(clamp(%s, 0, %d) + %d, %d) + 1)",
		w.bindStringArray(append([]string{"unspecified"}, severityLevels...)), number, plog.SeverityNumberFatal4, numbersPerLevel-1, numbersPerLevel)
}
