//! The Agent Client Protocol, for editors. A session of the protocol is a task.

mod cards;
mod errors;
mod outbox;
mod prompt;
mod servers;
mod session;
mod sessions;
mod view;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, CancelNotification, CloseSessionRequest, Implementation, InitializeRequest, InitializeResponse,
    ListSessionsRequest, LoadSessionRequest, McpCapabilities, NewSessionRequest, PromptCapabilities, PromptRequest,
    SessionCapabilities, SessionCloseCapabilities, SessionListCapabilities,
};
use agent_client_protocol::{Agent, on_receive_notification, on_receive_request};
use baton_runtime::{Error, Home, Result, TaskOptions};

use self::outbox::Outbox;
use self::session::Message;
use self::sessions::Sessions;

/// Speaks the protocol on standard input and output until the input ends. `options` apply to every new conversation.
pub async fn serve(home: Home, options: TaskOptions) -> Result<()> {
    let outbox = Outbox::default();
    let sessions = Sessions::new(home, options, outbox.clone());
    // A handler holds up every later message, so none of them waits for a task.
    let served = Agent
        .v1()
        .on_receive_request(async |_: InitializeRequest, reply, _| reply.respond(introduction()), on_receive_request!())
        .on_receive_request(
            async |request: NewSessionRequest, reply, editor| {
                sessions.start(request, reply, editor);
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: LoadSessionRequest, reply, editor| sessions.load(request, reply, editor),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: ListSessionsRequest, reply, _| reply.respond(sessions.list(request.cwd)),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: PromptRequest, reply, _| {
                sessions.post(&request.session_id, Message::Prompt(request.prompt, reply))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: CloseSessionRequest, reply, _| sessions.post(&request.session_id, Message::Close(reply)),
            on_receive_request!(),
        )
        .on_receive_notification(
            async |notice: CancelNotification, _| sessions.post(&notice.session_id, Message::Cancel),
            on_receive_notification!(),
        )
        .connect_to(outbox.transport())
        .await;
    outbox.clear();
    sessions.close_all().await;
    served.map_err(|error| Error::Failed(format!("the connection to the editor failed: {error}")))
}

fn introduction() -> InitializeResponse {
    let sessions = SessionCapabilities::new().list(SessionListCapabilities::new());
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(PromptCapabilities::new().embedded_context(true))
        .mcp_capabilities(McpCapabilities::new().http(true))
        .session_capabilities(sessions.close(SessionCloseCapabilities::new()));
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .agent_info(Implementation::new("baton", env!("CARGO_PKG_VERSION")).title("Baton"))
}
