package model

// ConnectionStage is one step of connecting to a Kafka node.
type ConnectionStage string

// The stages, in order.
const (
	StageDNS        ConnectionStage = "dns"
	StageTCP        ConnectionStage = "tcp"
	StageTLS        ConnectionStage = "tls"
	StageSignIn     ConnectionStage = "sign-in"
	StageAdvertised ConnectionStage = "advertised"
	StageRights     ConnectionStage = "rights"
)

// Finding is how a stage went.
type Finding struct {
	Stage  ConnectionStage
	Failed bool
	Detail Phrase
}

// Diagnosis is what a connection test found at one node. The findings end at the first failure.
type Diagnosis struct {
	Node     string
	Findings []Finding
}
