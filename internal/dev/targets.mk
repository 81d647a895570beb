.PHONY: soak
# The four forms run concurrently. ARGS="-soak.seed=7 -soak.time=10m" changes them.
soak: collector
	go -C internal/dev test ./e2e -count=1 -timeout=0 -parallel=4 -v -run '^TestSoak$$' -soak.time=100s $(ARGS)

.PHONY: test-jaeger
# Reads through a real Jaeger, whose first build takes too long for CI.
test-jaeger: collector bin/jaeger
	go -C internal/dev test ./e2e -count=1 -tags jaeger -run '^TestJaeger' $(ARGS)

.PHONY: aws-servers test-replicator
# Where internal/testutil/awsserver looks: under Go's os.UserCacheDir.
AWS_SERVERS = $(if $(filter Darwin,$(shell uname)),$(HOME)/Library/Caches,$(or $(XDG_CACHE_HOME),$(HOME)/.cache))/typehouse/aws-servers

# Installs SeaweedFS and moto, unless both are there or on PATH.
aws-servers:
	@PATH="$(AWS_SERVERS)/bin:$$PATH"; \
	if command -v weed >/dev/null && command -v moto_server >/dev/null; then exit 0; fi; \
	if ! command -v micromamba >/dev/null; then \
		echo "SeaweedFS and moto are needed: put weed and moto_server on PATH, or install micromamba, which then gets them from conda-forge." >&2; \
		exit 1; \
	fi; \
	echo "Installing SeaweedFS and moto into $(AWS_SERVERS). This happens once."; \
	micromamba create -q -y -p "$(AWS_SERVERS)" --override-channels -c conda-forge seaweedfs=4.18 moto=5.1.22 flask flask-cors

test-replicator: build aws-servers
	go -C internal/dev test -count=1 -tags replicator $(ARGS) ./replicatore2e
