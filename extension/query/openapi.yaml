openapi: 3.1.0
info:
  title: Typehouse read API
  version: "1"
  description: >-
    Reads traces, logs and metrics. The collector's authenticator validates credentials. An empty parameter is treated
    as absent, and an unknown parameter is rejected. Query metrics are described at /querymetric/v1/openapi.yaml.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - url: http://localhost:4380
paths:
  /api/v1/traces/{id}:
    get:
      operationId: getTrace
      summary: Get a complete trace by ID, with no time range
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}, description: "32 or 16 hex digits."}
        - $ref: "#/components/parameters/tenant"
      responses:
        "200":
          description: The trace as OTLP/JSON.
          headers: {X-Query-Id: {$ref: "#/components/headers/QueryId"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Trace"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/traces:
    get:
      operationId: findTraces
      summary: Search traces
      description: A single span must match all conditions.
      parameters:
        - {name: order, in: query, schema: {type: string, enum: [latest, slowest], default: latest}, description: "Sorts by a trace's latest or longest matching span, descending."}
        - $ref: "#/components/parameters/span_name"
        - $ref: "#/components/parameters/span_min_duration"
        - $ref: "#/components/parameters/span_max_duration"
        - $ref: "#/components/parameters/span_status"
        - $ref: "#/components/parameters/span_error"
        - $ref: "#/components/parameters/span_text"
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/services"
        - $ref: "#/components/parameters/kind"
        - $ref: "#/components/parameters/time_from"
        - $ref: "#/components/parameters/time_to"
        - $ref: "#/components/parameters/start_from"
        - $ref: "#/components/parameters/result_size"
        - $ref: "#/components/parameters/attr"
        - $ref: "#/components/parameters/attr_str"
        - $ref: "#/components/parameters/attr_int"
        - $ref: "#/components/parameters/attr_double"
        - $ref: "#/components/parameters/attr_bool"
        - $ref: "#/components/parameters/resource"
        - $ref: "#/components/parameters/resource_str"
        - $ref: "#/components/parameters/resource_int"
        - $ref: "#/components/parameters/resource_double"
        - $ref: "#/components/parameters/resource_bool"
        - $ref: "#/components/parameters/event"
        - $ref: "#/components/parameters/event_str"
        - $ref: "#/components/parameters/event_int"
        - $ref: "#/components/parameters/event_double"
        - $ref: "#/components/parameters/event_bool"
      responses:
        "200":
          description: A page of summaries, 20 by default.
          headers: {X-Query-Id: {$ref: "#/components/headers/QueryId"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Traces"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/logs:
    get:
      operationId: findLogs
      summary: Search logs, newest first
      parameters:
        - $ref: "#/components/parameters/log_name"
        - $ref: "#/components/parameters/log_min_severity"
        - $ref: "#/components/parameters/log_trace_id"
        - $ref: "#/components/parameters/log_text"
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/service"
        - $ref: "#/components/parameters/time_from"
        - $ref: "#/components/parameters/time_to"
        - $ref: "#/components/parameters/start_from"
        - $ref: "#/components/parameters/result_size"
        - $ref: "#/components/parameters/attr"
        - $ref: "#/components/parameters/attr_str"
        - $ref: "#/components/parameters/attr_int"
        - $ref: "#/components/parameters/attr_double"
        - $ref: "#/components/parameters/attr_bool"
        - $ref: "#/components/parameters/resource"
        - $ref: "#/components/parameters/resource_str"
        - $ref: "#/components/parameters/resource_int"
        - $ref: "#/components/parameters/resource_double"
        - $ref: "#/components/parameters/resource_bool"
      responses:
        "200":
          description: A page of records, 100 by default.
          headers: {X-Query-Id: {$ref: "#/components/headers/QueryId"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Logs"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/spans/counts:
    get:
      operationId: countSpans
      summary: Count spans over time
      description: By default, time_to is now and time_from is an hour before time_to.
      parameters:
        - {name: group_by, in: query, schema: {type: string}, description: "service, name, kind, status, attr:KEY or resource:KEY."}
        - $ref: "#/components/parameters/count_step"
        - $ref: "#/components/parameters/max_groups"
        - $ref: "#/components/parameters/span_name"
        - $ref: "#/components/parameters/span_min_duration"
        - $ref: "#/components/parameters/span_max_duration"
        - $ref: "#/components/parameters/span_status"
        - $ref: "#/components/parameters/span_error"
        - $ref: "#/components/parameters/span_text"
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/services"
        - $ref: "#/components/parameters/kind"
        - $ref: "#/components/parameters/time_from"
        - $ref: "#/components/parameters/time_to"
        - $ref: "#/components/parameters/attr"
        - $ref: "#/components/parameters/attr_str"
        - $ref: "#/components/parameters/attr_int"
        - $ref: "#/components/parameters/attr_double"
        - $ref: "#/components/parameters/attr_bool"
        - $ref: "#/components/parameters/resource"
        - $ref: "#/components/parameters/resource_str"
        - $ref: "#/components/parameters/resource_int"
        - $ref: "#/components/parameters/resource_double"
        - $ref: "#/components/parameters/resource_bool"
        - $ref: "#/components/parameters/event"
        - $ref: "#/components/parameters/event_str"
        - $ref: "#/components/parameters/event_int"
        - $ref: "#/components/parameters/event_double"
        - $ref: "#/components/parameters/event_bool"
      responses:
        "200":
          description: The counts in each bucket.
          headers: {X-Query-Id: {$ref: "#/components/headers/QueryId"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Counts"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/logs/counts:
    get:
      operationId: countLogs
      summary: Count log records over time
      description: By default, time_to is now and time_from is an hour before time_to.
      parameters:
        - {name: group_by, in: query, schema: {type: string}, description: "service, name, severity, attr:KEY or resource:KEY."}
        - $ref: "#/components/parameters/count_step"
        - $ref: "#/components/parameters/max_groups"
        - $ref: "#/components/parameters/log_name"
        - $ref: "#/components/parameters/log_min_severity"
        - $ref: "#/components/parameters/log_trace_id"
        - $ref: "#/components/parameters/log_text"
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/service"
        - $ref: "#/components/parameters/time_from"
        - $ref: "#/components/parameters/time_to"
        - $ref: "#/components/parameters/attr"
        - $ref: "#/components/parameters/attr_str"
        - $ref: "#/components/parameters/attr_int"
        - $ref: "#/components/parameters/attr_double"
        - $ref: "#/components/parameters/attr_bool"
        - $ref: "#/components/parameters/resource"
        - $ref: "#/components/parameters/resource_str"
        - $ref: "#/components/parameters/resource_int"
        - $ref: "#/components/parameters/resource_double"
        - $ref: "#/components/parameters/resource_bool"
      responses:
        "200":
          description: The counts in each bucket.
          headers: {X-Query-Id: {$ref: "#/components/headers/QueryId"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Counts"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/services:
    get:
      operationId: listServices
      summary: List services
      parameters:
        - {name: signal, in: query, schema: {type: string, enum: [traces, logs], default: traces}, description: "The signal whose services are listed."}
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/time_from"
        - $ref: "#/components/parameters/time_to"
        - $ref: "#/components/parameters/start_from"
        - $ref: "#/components/parameters/result_size"
      responses:
        "200":
          description: A page of names, sorted.
          headers: {X-Query-Id: {$ref: "#/components/headers/QueryId"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Services"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/attributes:
    get:
      operationId: listAttributes
      summary: List the attribute keys of spans or logs
      description: The time range is rounded outward to whole days in UTC.
      parameters:
        - {name: signal, in: query, schema: {type: string, enum: [traces, logs], default: traces}, description: "The signal whose attributes are listed."}
        - {name: scope, in: query, schema: {type: string, enum: [resource, span, log]}, description: "Only the attributes of resources, or only those of spans or log records."}
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/services"
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/time_from"
        - $ref: "#/components/parameters/time_to"
        - $ref: "#/components/parameters/start_from"
        - $ref: "#/components/parameters/result_size"
      responses:
        "200":
          description: A page of keys, sorted by key and scope.
          headers: {X-Query-Id: {$ref: "#/components/headers/QueryId"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/AttributeKeys"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/attribute-values:
    get:
      operationId: listAttributeValues
      summary: List the values of an attribute of spans or logs
      description: The time range is rounded outward to whole days in UTC.
      parameters:
        - {name: key, in: query, required: true, schema: {type: string}, description: "The attribute key."}
        - {name: signal, in: query, schema: {type: string, enum: [traces, logs], default: traces}, description: "The signal whose attributes are listed."}
        - {name: scope, in: query, schema: {type: string, enum: [resource, span, log]}, description: "Only the attributes of resources, or only those of spans or log records."}
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/services"
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/time_from"
        - $ref: "#/components/parameters/time_to"
        - $ref: "#/components/parameters/start_from"
        - $ref: "#/components/parameters/result_size"
      responses:
        "200":
          description: A page of values, sorted as strings.
          headers: {X-Query-Id: {$ref: "#/components/headers/QueryId"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/AttributeValues"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/operations:
    get:
      operationId: listOperations
      summary: List the names and kinds of spans
      parameters:
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/services"
        - $ref: "#/components/parameters/kind"
        - $ref: "#/components/parameters/time_from"
        - $ref: "#/components/parameters/time_to"
        - $ref: "#/components/parameters/start_from"
        - $ref: "#/components/parameters/result_size"
      responses:
        "200":
          description: A page of operations, sorted.
          headers: {X-Query-Id: {$ref: "#/components/headers/QueryId"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Operations"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/dependencies:
    get:
      operationId: listDependencies
      summary: Count the calls between services
      description: A call is a span in the time range whose parent span belongs to another service. The service parameter matches the parent or the child.
      parameters:
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/services"
        - $ref: "#/components/parameters/time_from"
        - $ref: "#/components/parameters/time_to"
        - $ref: "#/components/parameters/start_from"
        - $ref: "#/components/parameters/result_size"
      responses:
        "200":
          description: A page of dependencies, sorted by parent and child.
          headers: {X-Query-Id: {$ref: "#/components/headers/QueryId"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Dependencies"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/metrics:
    get:
      operationId: getMetrics
      summary: Get raw points, or aggregate them by step
      description: The sort order is deterministic. Points are grouped by series, oldest first.
      parameters:
        - {name: metric_type, in: query, required: true, schema: {type: string}, description: "A metric name. The wildcard * matches any characters, including dots."}
        - {name: step, in: query, schema: {type: string}, description: "Aggregates each series to one value per interval, such as 5m, 1h or 7d."}
        - {name: aggregate, in: query, schema: {type: string, enum: [avg, sum, min, max, last, count, increase, rate], default: avg}, description: "The aggregate function. Requires step."}
        - {name: field, in: query, schema: {type: string, enum: [count, sum]}, description: "The histogram or summary field to aggregate. Requires step."}
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/service"
        - $ref: "#/components/parameters/use_case"
        - $ref: "#/components/parameters/time_from"
        - $ref: "#/components/parameters/time_to"
        - $ref: "#/components/parameters/start_from"
        - $ref: "#/components/parameters/result_size"
        - $ref: "#/components/parameters/tag"
        - $ref: "#/components/parameters/tag_str"
        - $ref: "#/components/parameters/tag_int"
        - $ref: "#/components/parameters/tag_double"
        - $ref: "#/components/parameters/tag_bool"
        - $ref: "#/components/parameters/resource"
        - $ref: "#/components/parameters/resource_str"
        - $ref: "#/components/parameters/resource_int"
        - $ref: "#/components/parameters/resource_double"
        - $ref: "#/components/parameters/resource_bool"
      responses:
        "200":
          description: A page of points or steps.
          headers: {X-Query-Id: {$ref: "#/components/headers/QueryId"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Metrics"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/metrics/names:
    get:
      operationId: listMetricNames
      summary: List metric names
      description: The time range is rounded outward to whole weeks, which start on Monday in UTC.
      parameters:
        - $ref: "#/components/parameters/metric_type"
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/service"
        - $ref: "#/components/parameters/use_case"
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/time_from"
        - $ref: "#/components/parameters/time_to"
        - $ref: "#/components/parameters/start_from"
        - $ref: "#/components/parameters/result_size"
      responses:
        "200":
          description: A page of names, sorted.
          headers: {X-Query-Id: {$ref: "#/components/headers/QueryId"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Names"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/metrics/tags:
    get:
      operationId: listTagKeys
      summary: List tag keys
      description: The time range is rounded outward to whole weeks, which start on Monday in UTC.
      parameters:
        - $ref: "#/components/parameters/metric_type"
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/service"
        - $ref: "#/components/parameters/use_case"
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/time_from"
        - $ref: "#/components/parameters/time_to"
        - $ref: "#/components/parameters/start_from"
        - $ref: "#/components/parameters/result_size"
      responses:
        "200":
          description: A page of keys, sorted.
          headers: {X-Query-Id: {$ref: "#/components/headers/QueryId"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Tags"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/metrics/tag-values:
    get:
      operationId: listTagValues
      summary: List the values of a tag
      description: The time range is rounded outward to whole weeks, which start on Monday in UTC.
      parameters:
        - {name: tag_key, in: query, required: true, schema: {type: string}, description: "The tag key."}
        - $ref: "#/components/parameters/metric_type"
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/service"
        - $ref: "#/components/parameters/use_case"
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/time_from"
        - $ref: "#/components/parameters/time_to"
        - $ref: "#/components/parameters/start_from"
        - $ref: "#/components/parameters/result_size"
      responses:
        "200":
          description: A page of values, sorted as strings.
          headers: {X-Query-Id: {$ref: "#/components/headers/QueryId"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Values"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/openapi.yaml:
    get:
      operationId: getOpenAPI
      summary: Get this OpenAPI document
      responses:
        "200": {description: The OpenAPI document., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Error"}
components:
  parameters:
    tenant: {name: tenant, in: query, schema: {type: string}, description: "One of the caller's tenants. By default, all of them."}
    time_from: {name: time_from, in: query, schema: {type: string}, description: "Inclusive lower bound: an RFC 3339 time, epoch seconds, now, or an offset such as now-15m."}
    time_to: {name: time_to, in: query, schema: {type: string}, description: "Exclusive upper bound, in the formats of time_from."}
    start_from: {name: start_from, in: query, schema: {type: integer, minimum: 0, maximum: 1000000000, default: 0}, description: "The number of items to skip."}
    result_size: {name: result_size, in: query, schema: {type: integer, minimum: 0}, description: "The page size, at most limits::max_result_size. The default is 1000 unless the route specifies another."}
    service: {name: service, in: query, schema: {type: string}, description: "The resource's service.name."}
    services: {name: service, in: query, schema: {type: array, items: {type: string}}, description: "Matches any of the listed service.name values."}
    kind: {name: kind, in: query, schema: {type: array, items: {type: string, enum: [unspecified, internal, server, client, producer, consumer]}}, description: "Matches any of the listed values."}
    span_name: {name: name, in: query, schema: {type: string}, description: "The span's name."}
    span_min_duration: {name: min_duration, in: query, schema: {type: string}, description: "Inclusive lower bound, such as 250ms or 1.5s."}
    span_max_duration: {name: max_duration, in: query, schema: {type: string}, description: "Inclusive upper bound."}
    span_status: {name: status, in: query, schema: {type: array, items: {type: string, enum: [unset, ok, error]}}, description: "Matches any of the listed values."}
    span_error: {name: error, in: query, schema: {type: boolean}, description: "Whether the status is error."}
    span_text: {name: text, in: query, schema: {type: string}, description: "Case-insensitive substring of the span name, the status message or a string attribute."}
    log_name: {name: name, in: query, schema: {type: string}, description: "The event name."}
    log_min_severity: {name: min_severity, in: query, schema: {type: string}, description: "trace, debug, info, warn, error, fatal, or a number from 0 to 24."}
    log_trace_id: {name: trace_id, in: query, schema: {type: string}, description: "32 or 16 hex digits."}
    log_text: {name: text, in: query, schema: {type: string}, description: "Case-insensitive substring of the body."}
    count_step: {name: step, in: query, schema: {type: string, default: 1m}, description: "The width of a bucket. The time range can overlap at most 2000 buckets."}
    max_groups: {name: max_groups, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 10}, description: "The number of largest groups to return."}
    metric_type: {name: metric_type, in: query, schema: {type: string}, description: "A metric name. The wildcard * matches any characters, including dots."}
    use_case: {name: use_case, in: query, schema: {type: string}, description: "The instrumentation scope's name."}
    prefix: {name: prefix, in: query, schema: {type: string}, description: "A prefix of the listed name, key or value."}
    attr: {name: attr, in: query, schema: {type: array, items: {type: string}}, description: "Filters on the span's or record's attributes: KEY, or KEY OPERATOR VALUE with one of = != < <= > >=. A missing key matches no filter."}
    attr_str: {name: attr_str, in: query, schema: {type: array, items: {type: string}}, description: "Like attr, but matches only strings."}
    attr_int: {name: attr_int, in: query, schema: {type: array, items: {type: string}}, description: "Like attr, but matches only integers."}
    attr_double: {name: attr_double, in: query, schema: {type: array, items: {type: string}}, description: "Like attr, but matches only doubles."}
    attr_bool: {name: attr_bool, in: query, schema: {type: array, items: {type: string}}, description: "Like attr, but matches only booleans."}
    tag: {name: tag, in: query, schema: {type: array, items: {type: string}}, description: "Filters on the point's attributes: KEY, or KEY OPERATOR VALUE with one of = != < <= > >=. A missing key matches no filter."}
    tag_str: {name: tag_str, in: query, schema: {type: array, items: {type: string}}, description: "Like tag, but matches only strings."}
    tag_int: {name: tag_int, in: query, schema: {type: array, items: {type: string}}, description: "Like tag, but matches only integers."}
    tag_double: {name: tag_double, in: query, schema: {type: array, items: {type: string}}, description: "Like tag, but matches only doubles."}
    tag_bool: {name: tag_bool, in: query, schema: {type: array, items: {type: string}}, description: "Like tag, but matches only booleans."}
    resource: {name: resource, in: query, schema: {type: array, items: {type: string}}, description: "Filters on the resource's attributes: KEY, or KEY OPERATOR VALUE with one of = != < <= > >=. A missing key matches no filter."}
    resource_str: {name: resource_str, in: query, schema: {type: array, items: {type: string}}, description: "Like resource, but matches only strings."}
    resource_int: {name: resource_int, in: query, schema: {type: array, items: {type: string}}, description: "Like resource, but matches only integers."}
    resource_double: {name: resource_double, in: query, schema: {type: array, items: {type: string}}, description: "Like resource, but matches only doubles."}
    resource_bool: {name: resource_bool, in: query, schema: {type: array, items: {type: string}}, description: "Like resource, but matches only booleans."}
    event: {name: event, in: query, schema: {type: array, items: {type: string}}, description: "Filters on the attributes of the span's events: KEY, or KEY OPERATOR VALUE with one of = != < <= > >=. A missing key matches no filter."}
    event_str: {name: event_str, in: query, schema: {type: array, items: {type: string}}, description: "Like event, but matches only strings."}
    event_int: {name: event_int, in: query, schema: {type: array, items: {type: string}}, description: "Like event, but matches only integers."}
    event_double: {name: event_double, in: query, schema: {type: array, items: {type: string}}, description: "Like event, but matches only doubles."}
    event_bool: {name: event_bool, in: query, schema: {type: array, items: {type: string}}, description: "Like event, but matches only booleans."}
  headers:
    QueryId: {description: The queryId of the request's query metric., schema: {type: string, format: uuid}}
  responses:
    Error:
      description: >-
        400 invalid parameter; 401 missing or invalid credentials; 403 unauthorized tenant or Host; 404 trace not found;
        414 query string exceeds 64 KiB; 422 response exceeds limits::max_answer_mib or max_memory_mib; 502 ClickHouse query failed;
        503 ClickHouse is unavailable or the tables do not exist; 504 timeout.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
        parameter: {type: string, description: The name of the invalid parameter.}
    Time: {type: string, format: date-time, description: "UTC, with fractional seconds only if they are nonzero."}
    Double: {type: [number, string], description: "A number with a fraction or an exponent, or NaN, Infinity or -Infinity as a string."}
    Attributes: {type: object, description: Values preserve their types. Bytes are base64.}
    Trace:
      type: object
      required: [resourceSpans]
      properties:
        resourceSpans: {type: array, items: {type: object}}
    Traces:
      type: object
      required: [traces, start_from, result_size, has_more]
      properties:
        traces: {type: array, items: {$ref: "#/components/schemas/TraceSummary"}}
        start_from: {type: integer}
        result_size: {type: integer}
        has_more: {type: boolean}
    TraceSummary:
      type: object
      required: [trace_id, start_time, end_time, duration_ns, root_service, root_name, span_count, error_count, services]
      properties:
        trace_id: {type: string}
        start_time: {$ref: "#/components/schemas/Time"}
        end_time: {$ref: "#/components/schemas/Time", description: "The latest end time of any span."}
        duration_ns: {type: integer}
        root_service: {type: string}
        root_name: {type: string}
        span_count: {type: integer}
        error_count: {type: integer}
        services: {type: array, items: {type: string}}
        matched_duration_ns: {type: integer, description: "The duration of the longest matching span. Present with order=slowest."}
    Counts:
      type: object
      required: [times, total, groups, has_more]
      properties:
        times: {type: array, items: {$ref: "#/components/schemas/Time"}, description: "The start of each bucket, aligned to the Unix epoch."}
        total: {type: array, items: {type: integer}, description: "The count in each bucket, including omitted groups."}
        groups: {type: array, items: {$ref: "#/components/schemas/GroupCounts"}, description: "Largest first. Empty without group_by."}
        has_more: {type: boolean, description: True if there are more than max_groups groups.}
    GroupCounts:
      type: object
      required: [value, counts]
      properties:
        value: {type: [string, "null"], description: Null for the rows without the attribute.}
        counts: {type: array, items: {type: integer}}
    Logs:
      type: object
      required: [logs, start_from, result_size, has_more]
      properties:
        logs: {type: array, items: {$ref: "#/components/schemas/Log"}}
        start_from: {type: integer}
        result_size: {type: integer}
        has_more: {type: boolean}
    Log:
      type: object
      required: [time, service, severity_number, severity_text, body, attributes, resource]
      properties:
        time: {$ref: "#/components/schemas/Time", description: "The record's timestamp, falling back to its observed time and then its arrival time."}
        observed_time: {$ref: "#/components/schemas/Time"}
        tenant: {type: string}
        service: {type: string}
        scope: {type: string}
        name: {type: string}
        severity_number: {type: integer}
        severity_text: {type: string}
        body: {type: [string, number, boolean, object, array, "null"]}
        trace_id: {type: string}
        span_id: {type: string}
        attributes: {$ref: "#/components/schemas/Attributes"}
        resource: {$ref: "#/components/schemas/Attributes"}
    Services:
      type: object
      required: [services, start_from, result_size, has_more]
      properties:
        services: {type: array, items: {type: string}}
        start_from: {type: integer}
        result_size: {type: integer}
        has_more: {type: boolean}
    AttributeKeys:
      type: object
      required: [attributes, complete, incomplete_reasons, start_from, result_size, has_more]
      properties:
        attributes: {type: array, items: {$ref: "#/components/schemas/AttributeKey"}}
        complete: {type: boolean, description: "False if stored rows may have entries that no page lists."}
        incomplete_reasons: {type: array, items: {type: string, enum: [no_meta_table, unrecorded_rows, values_lost, values_omitted]}}
        start_from: {type: integer}
        result_size: {type: integer}
        has_more: {type: boolean}
    AttributeKey:
      type: object
      required: [key, scope, types]
      properties:
        key: {type: string}
        scope: {type: string, enum: [resource, span, log]}
        types: {type: array, items: {type: string, enum: [str, int, double, bool, complex]}}
    AttributeValues:
      type: object
      required: [values, complete, incomplete_reasons, start_from, result_size, has_more]
      properties:
        values: {type: array, items: {$ref: "#/components/schemas/AttributeValue"}}
        complete: {type: boolean, description: "False if stored rows may have entries that no page lists."}
        incomplete_reasons: {type: array, items: {type: string, enum: [no_meta_table, unrecorded_rows, values_lost, values_omitted]}}
        start_from: {type: integer}
        result_size: {type: integer}
        has_more: {type: boolean}
    AttributeValue:
      type: object
      required: [value, type]
      properties:
        value: {type: string}
        type: {type: string, enum: [str, int, double, bool, complex]}
    Operations:
      type: object
      required: [operations, start_from, result_size, has_more]
      properties:
        operations: {type: array, items: {$ref: "#/components/schemas/Operation"}}
        start_from: {type: integer}
        result_size: {type: integer}
        has_more: {type: boolean}
    Operation:
      type: object
      required: [name, kind]
      properties:
        name: {type: string}
        kind: {type: string}
    Dependencies:
      type: object
      required: [dependencies, start_from, result_size, has_more]
      properties:
        dependencies: {type: array, items: {$ref: "#/components/schemas/Dependency"}}
        start_from: {type: integer}
        result_size: {type: integer}
        has_more: {type: boolean}
    Dependency:
      type: object
      required: [parent, child, call_count]
      properties:
        parent: {type: string, description: "The calling service, or an empty string if its resource has no service.name."}
        child: {type: string, description: The called service.}
        call_count: {type: integer}
    Metrics:
      type: object
      required: [metrics, start_from, result_size, has_more, partial]
      properties:
        metrics: {type: array, items: {$ref: "#/components/schemas/Metric"}}
        start_from: {type: integer}
        result_size: {type: integer}
        has_more: {type: boolean}
        partial: {type: boolean, description: True if the rollup shows that points in the time range have expired.}
        warning: {type: string, description: The time range of the expired points.}
    Metric:
      type: object
      required: [metric_key, metric_value, update_time, tags, type, resource]
      properties:
        metric_key: {type: string}
        metric_value: {type: [number, string, "null"], description: "An exact integer or a Double. Null for a histogram, a summary or a point with no value."}
        update_time: {$ref: "#/components/schemas/Time"}
        tags: {$ref: "#/components/schemas/Attributes"}
        count: {type: integer}
        sum: {$ref: "#/components/schemas/Double"}
        min: {$ref: "#/components/schemas/Double"}
        max: {$ref: "#/components/schemas/Double"}
        buckets: {type: array, items: {$ref: "#/components/schemas/Bucket"}}
        quantiles: {type: array, items: {$ref: "#/components/schemas/Quantile"}}
        exemplars: {type: array, items: {$ref: "#/components/schemas/Exemplar"}}
        type: {type: string, enum: [gauge, sum, histogram, exponential_histogram, summary]}
        temporality: {type: string, enum: [delta, cumulative]}
        unit: {type: string}
        tenant: {type: string}
        service: {type: string}
        use_case: {type: string}
        resource: {$ref: "#/components/schemas/Attributes"}
    Bucket:
      type: object
      required: [lower, upper, count]
      properties:
        lower: {$ref: "#/components/schemas/Double"}
        upper: {$ref: "#/components/schemas/Double"}
        count: {type: integer, description: "The count of this bucket only, not cumulative."}
    Exemplar:
      type: object
      required: [time, value, attributes]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        value: {type: [number, string, "null"], description: "An exact integer or a Double."}
        trace_id: {type: string}
        span_id: {type: string}
        attributes: {$ref: "#/components/schemas/Attributes"}
    Quantile:
      type: object
      required: [quantile, value]
      properties:
        quantile: {$ref: "#/components/schemas/Double"}
        value: {$ref: "#/components/schemas/Double"}
    Names:
      type: object
      required: [names, start_from, result_size, has_more]
      properties:
        names: {type: array, items: {$ref: "#/components/schemas/Name"}}
        start_from: {type: integer}
        result_size: {type: integer}
        has_more: {type: boolean}
    Name:
      type: object
      required: [name, series]
      properties:
        name: {type: string}
        series: {type: integer, description: "The number of matching series. Approximate above a few hundred."}
    Tags:
      type: object
      required: [tags, start_from, result_size, has_more]
      properties:
        tags: {type: array, items: {$ref: "#/components/schemas/Tag"}}
        start_from: {type: integer}
        result_size: {type: integer}
        has_more: {type: boolean}
    Tag:
      type: object
      required: [key, series]
      properties:
        key: {type: string}
        series: {type: integer, description: "The number of matching series. Approximate above a few hundred."}
    Values:
      type: object
      required: [values, start_from, result_size, has_more]
      properties:
        values: {type: array, items: {$ref: "#/components/schemas/Value"}}
        start_from: {type: integer}
        result_size: {type: integer}
        has_more: {type: boolean}
    Value:
      type: object
      required: [value, type, series]
      properties:
        value: {type: string}
        type: {type: string, enum: [str, int, double, bool, complex]}
        series: {type: integer, description: "The number of matching series. Approximate above a few hundred."}
