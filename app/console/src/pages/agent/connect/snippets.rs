//! What to paste for each route. The key comes from `CAPSTAN_KEY`, so none of this is secret.

use capstan_contract::{UpstreamKind, UpstreamName};

pub fn upstream(url: &str, UpstreamName { name, kind }: &UpstreamName) -> String {
    match kind {
        UpstreamKind::OpenAi => {
            format!("export OPENAI_BASE_URL={url}/gateway/{name}/v1\nexport OPENAI_API_KEY=$CAPSTAN_KEY")
        }
        // This client adds `/v1` itself.
        UpstreamKind::Anthropic => {
            format!("export ANTHROPIC_BASE_URL={url}/gateway/{name}\nexport ANTHROPIC_API_KEY=$CAPSTAN_KEY")
        }
        UpstreamKind::Mcp => format!(
            r#"{{"mcpServers": {{"{name}": {{
  "type": "http",
  "url": "{url}/mcp/{name}",
  "headers": {{"Authorization": "Bearer ${{CAPSTAN_KEY}}"}}
}}}}}}"#
        ),
    }
}

pub fn hook(url: &str) -> String {
    format!(
        r#"{{"hooks": {{"PreToolUse": [{{"matcher": "*", "hooks": [{{
  "type": "http",
  "url": "{url}/v1/hooks/claude-code",
  "headers": {{"Authorization": "Bearer $CAPSTAN_KEY"}},
  "allowedEnvVars": ["CAPSTAN_KEY"],
  "timeout": 600
}}]}}]}}}}"#
    )
}

pub fn exporter(url: &str) -> String {
    format!(
        "export OTEL_EXPORTER_OTLP_TRACES_ENDPOINT={url}/v1/traces\n\
         export OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf\n\
         export OTEL_EXPORTER_OTLP_TRACES_HEADERS=Authorization=Bearer%20$CAPSTAN_KEY"
    )
}
