package workload

import (
	"fmt"
	"math/rand/v2"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

type service struct {
	name, language string
	routes         []string
	// dependencies holds the indexes of the services that this one calls, all greater than its index.
	dependencies []int
	// table is empty for a service with no database.
	table string
}

var services = []service{
	{"frontend", "nodejs", []string{"/", "/product/{id}", "/cart", "/search", "/checkout", "/account/{id}"}, []int{4, 3, 2, 1, 7}, ""},
	{"checkout", "go", []string{"/orders", "/orders/{id}"}, []int{3, 5, 6, 4, 8}, "orders"},
	{"recommendation", "python", []string{"/recommendations/{id}", "/trending"}, []int{4}, "affinities"},
	{"cart", "dotnet", []string{"/carts/{id}", "/carts/{id}/items"}, []int{7}, "carts"},
	{"catalog", "go", []string{"/products/{id}", "/products", "/categories"}, []int{7}, "products"},
	{"payment", "java", []string{"/charges", "/refunds"}, nil, "charges"},
	{"shipping", "rust", []string{"/quotes", "/shipments/{id}"}, nil, "shipments"},
	{"inventory", "java", []string{"/stock/{id}", "/reservations"}, nil, "stock"},
	{"email", "ruby", []string{"/messages"}, nil, "outbox"},
}

const (
	// replicaCount is the number of pods per service that send spans and logs.
	replicaCount = 4
	schemaURL    = "https://opentelemetry.io/schemas/1.37.0"
)

// restartCounts has 9, 11 and 100, which sort differently as text and as numbers.
var restartCounts = []int64{0, 9, 0, 11, 100, 0, 1, 0, 2, 0, 0}

// choosePod returns a random pod of service. Pod p belongs to service p modulo the number of services.
func (g *Generator) choosePod(service int) int { return service + len(services)*g.r.IntN(replicaCount) }

// fillPodResource sets the same attributes for pod in every signal and every request.
func (g *Generator) fillPodResource(pod int, resource pcommon.Resource) {
	if cached, ok := g.pods[pod]; ok {
		cached.CopyTo(resource)
		return
	}
	index := pod % len(services)
	s, r := services[index], rand.New(rand.NewPCG(g.seed, uint64(pod)+1))
	version := fmt.Sprintf("2.%d.%d", 3+index, index%4)
	node := pod / 6
	attributes := resource.Attributes()
	attributes.PutStr("service.name", s.name)
	attributes.PutStr("service.namespace", "shop")
	attributes.PutStr("service.version", version)
	attributes.PutStr("deployment.environment.name", "production")
	attributes.PutStr("cloud.availability_zone", "eu-west-1"+string("abc"[node%3]))
	attributes.PutStr("k8s.cluster.name", "shop-eu")
	attributes.PutStr("k8s.namespace.name", "shop")
	attributes.PutStr("k8s.deployment.name", s.name)
	attributes.PutStr("k8s.pod.name", s.name+"-"+generateHex(r, 5)+"-"+generateHex(r, 3))
	attributes.PutStr("k8s.pod.uid", generateUUID(r))
	attributes.PutStr("k8s.node.name", fmt.Sprintf("node-%d", node))
	attributes.PutStr("container.id", generateHex(r, 32))
	attributes.PutInt("container.restart.count", restartCounts[pod%len(restartCounts)])
	attributes.PutStr("telemetry.sdk.language", s.language)
	if index%3 != 1 {
		attributes.PutStr("container.image.name", "registry.example/shop/"+s.name)
		attributes.PutInt("process.pid", 1+r.Int64N(60))
	}
	if s.language == "java" {
		arguments := attributes.PutEmptySlice("process.command_args")
		for _, argument := range []string{"java", "-Xmx512m", "-jar", s.name + ".jar"} {
			arguments.AppendEmpty().SetStr(argument)
		}
	}
	for i := 0; attributes.Len() < g.options.ResourceAttributeCount; i++ {
		// A label is constant, or depends on the deployment, the node or the pod.
		owner := []int{0, index, index, node, pod}[i%5]
		attributes.PutStr(fmt.Sprintf("k8s.pod.label.example.com/key-%d", i), generateHex(rand.New(rand.NewPCG(uint64(i), uint64(owner))), 6))
	}
	if pod < replicaCount*len(services) {
		g.pods[pod] = pcommon.NewResource()
		resource.CopyTo(g.pods[pod])
	}
}

func fillScope(scope pcommon.InstrumentationScope, library string) {
	scope.SetName("shop/" + library)
	scope.SetVersion("1.12.0")
}

var (
	methods           = []string{"GET", "GET", "POST", "PUT", "DELETE"}
	normalStatusCodes = []int64{200, 200, 200, 200, 201, 204, 304, 404}
	serverErrorCodes  = []int64{500, 503, 504}
	userAgents        = []string{
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/141.0.0.0 Safari/537.36",
		"Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148",
		"Mozilla/5.0 (X11; Linux x86_64; rv:144.0) Gecko/20100101 Firefox/144.0",
		"ShopApp/5.2.1 (Android 15)",
		"curl/8.14.1",
	}
	exceptions = []struct{ kind, message string }{
		{"TimeoutError", "deadline exceeded while waiting for the upstream"},
		{"ConnectionError", "connection reset by peer"},
		{"OutOfStock", "not enough items in the warehouse"},
		{"CardDeclined", "the issuer declined the card"},
	}
)

func (g *Generator) sampleUserID() string    { return fmt.Sprintf("user-%06d", g.sampleSkewed(200_000)) }
func (g *Generator) sampleProductID() string { return fmt.Sprintf("sku-%05d", g.sampleSkewed(5000)) }

func (g *Generator) sampleClientAddress() string {
	return fmt.Sprintf("10.%d.%d.%d", g.sampleSkewed(4), g.r.IntN(64), 1+g.r.IntN(254))
}

func (g *Generator) fillException(attributes pcommon.Map, s service) string {
	exception := chooseSkewed(g, exceptions)
	attributes.PutStr("exception.type", exception.kind)
	attributes.PutStr("exception.message", exception.message)
	attributes.PutStr("exception.stacktrace", fmt.Sprintf(
		"%s: %s\n\tat %[3]s.client.call(client:%d)\n\tat %[3]s.handler.serve(handler:%[5]d)\n\tat %[3]s.server.dispatch(server:88)",
		exception.kind, exception.message, s.name, 40+g.sampleSkewed(200), 10+g.sampleSkewed(90)))
	return exception.message
}
