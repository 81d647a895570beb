openapi: 3.1.0
info:
  title: Typehouse query metrics
  version: "1"
  description: >-
    Records query execution metrics through the API of DataWave's Query Metric Service. The collector's
    authenticator validates credentials. A null is treated as an absent field, and unknown fields are ignored.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - url: http://localhost:4380
paths:
  /querymetric/v1/updateMetric:
    post:
      operationId: updateMetric
      summary: Store one update
      description: Requires the role Administrator. The maximum body size is 8 MiB.
      parameters:
        - {$ref: "#/components/parameters/metricType"}
        - {$ref: "#/components/parameters/idempotencyKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Metric"}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        "400": {$ref: "#/components/responses/E400"}
        "401": {$ref: "#/components/responses/E401"}
        "403": {$ref: "#/components/responses/E403"}
        "413": {$ref: "#/components/responses/E413"}
        "503": {$ref: "#/components/responses/E503"}
  /querymetric/v1/updateMetrics:
    post:
      operationId: updateMetrics
      summary: Store a list of updates atomically
      description: Requires the role Administrator. The maximum body size is 8 MiB.
      parameters:
        - {$ref: "#/components/parameters/metricType"}
        - {$ref: "#/components/parameters/idempotencyKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Metric"}}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        "400": {$ref: "#/components/responses/E400"}
        "401": {$ref: "#/components/responses/E401"}
        "403": {$ref: "#/components/responses/E403"}
        "413": {$ref: "#/components/responses/E413"}
        "503": {$ref: "#/components/responses/E503"}
  /querymetric/v1/id/{queryId}:
    get:
      operationId: getMetric
      summary: Get the metric that combines a query's updates
      description: The list is empty unless the caller is the query's user or a MetricsAdministrator.
      parameters:
        - {name: queryId, in: path, required: true, schema: {type: string}}
      responses:
        "200": {$ref: "#/components/responses/Metrics"}
        "401": {$ref: "#/components/responses/E401"}
        "503": {$ref: "#/components/responses/E503"}
        "504": {$ref: "#/components/responses/E504"}
  /querymetric/v1/list:
    get:
      operationId: listMetrics
      summary: List the latest or slowest queries that the caller is authorized to read
      parameters:
        - {name: order, in: query, schema: {type: string, enum: [latest, slowest], default: latest}}
        - name: time_from
          in: query
          description: Inclusive lower bound on the arrival time of a query's first update. With order=slowest, the default is 24 hours before time_to.
          schema: {type: string, examples: ["2020-08-27T11:47:09Z"]}
        - name: time_to
          in: query
          description: Exclusive upper bound on the arrival time of a query's first update.
          schema: {type: string, examples: ["2020-08-28T00:00:00Z"]}
        - {name: user, in: query, schema: {type: string}, description: "Exact match on user."}
        - {name: query_type, in: query, schema: {type: string}, description: "Exact match on queryType."}
        - {name: query_logic, in: query, schema: {type: string}, description: "Exact match on queryLogic."}
        - {name: lifecycle, in: query, schema: {type: array, items: {type: string}}, description: "Matches any of the listed lifecycle states."}
        - {name: error, in: query, schema: {type: boolean}, description: "Whether the query has an errorCode or an errorMessage."}
        - {name: min_duration, in: query, schema: {type: string, examples: [250ms]}, description: "Inclusive lower bound on elapsedTime."}
        - {name: start_from, in: query, schema: {type: integer, minimum: 0, maximum: 1000000, default: 0}}
        - {name: result_size, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
      responses:
        "200": {$ref: "#/components/responses/Metrics"}
        "400": {$ref: "#/components/responses/E400"}
        "401": {$ref: "#/components/responses/E401"}
        "503": {$ref: "#/components/responses/E503"}
        "504": {$ref: "#/components/responses/E504"}
  /querymetric/v1/openapi.yaml:
    get:
      operationId: getQueryMetricSpec
      summary: Get this OpenAPI document
      responses:
        "200": {description: The OpenAPI document., content: {application/yaml: {}}}
        "401": {$ref: "#/components/responses/E401"}
components:
  parameters:
    metricType:
      name: metricType
      in: query
      description: DISTRIBUTED adds counts and appends pages. COMPLETE overwrites counts and matches pages by number.
      schema: {type: string, enum: [DISTRIBUTED, COMPLETE], default: DISTRIBUTED}
    idempotencyKey:
      name: Idempotency-Key
      in: header
      description: Requests with the same key and the same updates are deduplicated.
      schema: {type: string}
  responses:
    Stored:
      description: The updates are stored in ClickHouse.
      content: {application/json: {schema: {$ref: "#/components/schemas/Stored"}}}
    Metrics:
      description: The matching metrics.
      content: {application/json: {schema: {$ref: "#/components/schemas/Metrics"}}}
    E400:
      description: Invalid parameter or field, named in the error. Nothing is stored.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    E401:
      description: Missing or invalid credentials.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    E403:
      description: The caller is not an Administrator.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    E413:
      description: The body or a list exceeds its size limit. Nothing is stored.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    E503:
      description: ClickHouse is unavailable, the insert queue is full, or the database user is read-only.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    E504:
      description: The query timed out.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Date:
      description: Epoch milliseconds. An update may send RFC 3339 instead.
      oneOf: [{type: integer, format: int64}, {type: string, format: date-time}]
    Count: {type: integer, format: int64, minimum: 0, default: 0}
    Optional: {type: integer, format: int64, default: -1, description: -1 if unset. Times are in milliseconds.}
    Metric:
      type: object
      required: [queryId]
      properties:
        queryId: {type: string, minLength: 1, maxLength: 256}
        queryType: {type: string}
        user: {type: string}
        userDN: {type: string}
        query: {type: string}
        queryName: {type: string}
        queryLogic: {type: string}
        queryAuthorizations: {type: string}
        columnVisibility: {type: string}
        host: {type: string}
        errorCode: {type: string}
        errorMessage: {type: string}
        plan: {type: string}
        beginDate: {$ref: "#/components/schemas/Date"}
        endDate: {$ref: "#/components/schemas/Date"}
        createDate: {$ref: "#/components/schemas/Date"}
        lastUpdated: {$ref: "#/components/schemas/Date"}
        proxyServers: {type: array, maxItems: 10000, items: {type: string}}
        positiveSelectors: {type: array, maxItems: 10000, items: {type: string}}
        negativeSelectors: {type: array, maxItems: 10000, items: {type: string}}
        parameters: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Parameter"}}
        predictions: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Prediction"}}
        setupTime: {$ref: "#/components/schemas/Optional"}
        createCallTime: {$ref: "#/components/schemas/Optional"}
        loginTime: {$ref: "#/components/schemas/Optional"}
        sourceCount: {$ref: "#/components/schemas/Count"}
        nextCount: {$ref: "#/components/schemas/Count"}
        seekCount: {$ref: "#/components/schemas/Count"}
        yieldCount: {$ref: "#/components/schemas/Count"}
        docSize: {$ref: "#/components/schemas/Count"}
        docRanges: {$ref: "#/components/schemas/Count"}
        fiRanges: {$ref: "#/components/schemas/Count"}
        rowsRead: {$ref: "#/components/schemas/Count"}
        bytesRead: {$ref: "#/components/schemas/Count"}
        lifecycle:
          type: string
          enum: [NONE, DEFINED, INITIALIZED, RESULTS, CLOSED, CANCELLED, MAXRESULTS, NEXTTIMEOUT, TIMEOUT, SHUTDOWN, MAXWORK]
          default: NONE
        pageMetrics: {type: array, description: "At most 10,000 in one update.", items: {$ref: "#/components/schemas/Page"}}
        numPages: {type: integer, readOnly: true}
        numResults: {type: integer, format: int64, readOnly: true, description: The sum of pagesize.}
        elapsedTime: {type: integer, format: int64, readOnly: true, description: Milliseconds from createDate to lastUpdated.}
    Page:
      type: object
      properties:
        host: {type: string}
        pageUuid: {type: string}
        pagesize: {$ref: "#/components/schemas/Count"}
        pageRequested: {$ref: "#/components/schemas/Date"}
        pageReturned: {$ref: "#/components/schemas/Date"}
        pageNumber: {$ref: "#/components/schemas/Optional"}
        returnTime: {$ref: "#/components/schemas/Optional"}
        callTime: {$ref: "#/components/schemas/Optional"}
        serializationTime: {$ref: "#/components/schemas/Optional"}
        bytesWritten: {$ref: "#/components/schemas/Optional"}
        loginTime: {$ref: "#/components/schemas/Optional"}
    Parameter:
      type: object
      properties: {name: {type: string}, value: {type: string}}
    Prediction:
      type: object
      properties: {name: {type: string}, prediction: {type: number}}
    Metrics:
      type: object
      required: [queryMetrics, numResults, HasResults, OperationTimeMS]
      properties:
        queryMetrics: {type: array, items: {$ref: "#/components/schemas/Metric"}}
        numResults: {type: integer, description: The length of queryMetrics.}
        HasResults: {type: boolean}
        OperationTimeMS: {type: integer, description: 0 in an empty response.}
        timeFrom: {type: integer, format: int64, description: "The lower bound of a list's time range. Absent if unbounded."}
    Stored:
      type: object
      required: [stored, OperationTimeMS]
      properties: {stored: {type: integer}, OperationTimeMS: {type: integer}}
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
        parameter: {type: string, examples: ["[2].pageMetrics[0].pagesize"]}
