//! The gateway's routes, for the OpenAPI document. Other protocols define their bodies and their errors.

use utoipa::openapi::path::{HttpMethod, OperationBuilder, ParameterBuilder, ParameterIn};
use utoipa::openapi::request_body::RequestBodyBuilder;
use utoipa::openapi::{Content, Object, Paths, Required, Response, SecurityRequirement, Type};

use HttpMethod::{Delete, Get, Post};

const ROUTES: [(HttpMethod, &str, &str, &str); 13] = [
    (Post, "/gateway/{upstream}/v1/chat/completions", "chat", "OpenAI's chat completions."),
    (Post, "/gateway/{upstream}/v1/responses", "responses", "OpenAI's responses."),
    (Post, "/gateway/{upstream}/v1/responses/compact", "compact", "OpenAI's compaction."),
    (Post, "/gateway/{upstream}/v1/responses/input_tokens", "input_tokens", "OpenAI's token count."),
    (Post, "/gateway/{upstream}/v1/embeddings", "embeddings", "OpenAI's embeddings."),
    (Post, "/gateway/{upstream}/v1/messages", "messages", "Anthropic's messages."),
    (Post, "/gateway/{upstream}/v1/messages/count_tokens", "count_tokens", "Anthropic's token count."),
    (Get, "/gateway/{upstream}/v1/models", "models", "The provider's models."),
    (Post, "/mcp/{upstream}", "mcp_send", "Send messages to an MCP server, by Streamable HTTP."),
    (Get, "/mcp/{upstream}", "mcp_listen", "Listen to an MCP server."),
    (Delete, "/mcp/{upstream}", "mcp_end", "End an MCP session."),
    (Post, "/v1/hooks/claude-code", "claude_code_hook", "Claude Code's `PreToolUse` hook."),
    (Post, "/v1/traces", "export_traces", "OTLP/HTTP traces, as JSON or as protobuf."),
];

pub fn describe(paths: &mut Paths) {
    for (method, path, id, summary) in ROUTES {
        let upstream = ParameterBuilder::new()
            .name("upstream")
            .parameter_in(ParameterIn::Path)
            .required(Required::True)
            .schema(Some(Object::with_type(Type::String)));
        let body = RequestBodyBuilder::new()
            .content("application/json", Content::new(Some(Object::new())))
            .required(Some(Required::True));
        let operation = OperationBuilder::new()
            .tag("gateway")
            .operation_id(Some(id))
            .summary(Some(summary))
            .security(SecurityRequirement::new("runtime_key", [""; 0]))
            .parameters(path.contains("{upstream}").then_some([upstream]))
            .request_body((method == Post).then(|| body.build()))
            .response("default", Response::new("A reply or an error, in that protocol's own form."));
        paths.add_path_operation(path, vec![method], operation);
    }
}
