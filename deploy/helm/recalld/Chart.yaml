apiVersion: v2
name: recalld
description: Lasting memory for coding agents, as separate gRPC services behind an MCP gateway.
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
