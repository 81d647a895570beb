# A provisioning file for Grafana's ClickHouse plugin. It reads Typehouse's spans and logs directly.
apiVersion: 1
datasources:
  - name: Typehouse
    type: grafana-clickhouse-datasource
    jsonData:
      host: localhost
      port: 9000
      protocol: native
      username: default
      defaultDatabase: otel
      traces:
        defaultDatabase: otel
        defaultTable: spans
        # The OTel option would replace the columns below with contrib's.
        otelEnabled: false
        traceIdColumn: trace_id_hex
        spanIdColumn: span_id_hex
        parentSpanIdColumn: parent_span_id_hex
        serviceNameColumn: service_name
        operationNameColumn: span_name
        startTimeColumn: timestamp
        durationColumn: duration_ns
        durationUnit: nanoseconds
        tagsColumn: attr_text
        serviceTagsColumn: resource_text
        kindColumn: kind_name
        statusCodeColumn: status_name
        statusMessageColumn: status_message
        stateColumn: trace_state
        instrumentationLibraryNameColumn: scope_name
        instrumentationLibraryVersionColumn: scope_version
        traceEventsColumnPrefix: events_text
        traceLinksColumnPrefix: links_text
      logs:
        defaultDatabase: otel
        defaultTable: logs
        otelEnabled: false
        timeColumn: timestamp
        levelColumn: severity_text
        messageColumn: body
        selectContextColumns: true
        contextColumns: [service_name]
    secureJsonData:
      password: $CLICKHOUSE_PASSWORD
