//! Requests to models.

use std::collections::BTreeMap;

use baton_kernel::{DialogId, Input, Ticket, offered_tools};
use baton_models::{Meter, StreamLimits};
use baton_transcript::{Answer, ToolCall, mend_call};
use tokio::task::AbortHandle;

use crate::team::built_in_schema;
use crate::{Driver, Result, Update};

pub struct OpenRequest {
    agent: String,
    /// What it has cost so far.
    meter: Meter,
    abort: AbortHandle,
}

impl Driver {
    pub(super) fn generate(&mut self, dialog: DialogId, attempt: Ticket) -> Result<()> {
        let Some(course) = self.course(&dialog)? else { return Ok(()) };
        let request = course.conversation.request();
        let Some(facts) = self.task.dialog(&dialog) else { return Ok(()) };
        let settings = self.task.settings();
        let offered: Vec<&str> = offered_tools(facts.role, &settings.agents[facts.agent].tools).collect();
        let limits =
            StreamLimits { idle: settings.limits.stream_idle.into(), total: settings.limits.stream_total.into() };
        let agent = facts.agent.to_string();
        let client = self.client.clone();
        let updates = self.updates.downgrade();
        let secrets = self.resources.secrets.clone();
        let meter = Meter::default();
        let own_meter = meter.clone();
        let abort = self.work.spawn(async move {
            let show = |text: &str| {
                let piece = Update::Text { dialog: dialog.clone(), text: text.into() };
                if updates.upgrade().is_none_or(|updates| updates.send(piece).is_err()) {
                    tracing::trace!("a piece of an answer has no follower");
                }
            };
            match client.send(request, limits, &own_meter, show).await {
                Ok((answer, charge)) => {
                    Input::Answered { dialog, attempt, mended: mended_calls(&answer, &offered), answer, charge }
                }
                Err(mut failure) => {
                    secrets.mask(&mut failure.message);
                    tracing::warn!(%dialog, kind = ?failure.kind, "a request got no answer");
                    Input::Failed { dialog, attempt, failure }
                }
            }
        });
        self.open_requests.insert(attempt, OpenRequest { agent, meter, abort });
        self.background.note_thinking();
        Ok(())
    }

    /// A request that is dropped has cost something all the same.
    pub(in crate::driver) fn drop_request(&mut self, attempt: Ticket) {
        let Some(OpenRequest { agent, meter, abort }) = self.open_requests.remove(&attempt) else { return };
        abort.abort();
        if let Some(charge) = meter.charge() {
            self.apply(Input::Charged { agent, charge });
        }
    }

    pub(super) fn keep_warm(&mut self, dialog: &DialogId) -> Result<()> {
        let Some(refresh) = self.course(dialog)?.and_then(|course| course.conversation.keep_warm()) else {
            return Ok(());
        };
        let Some(agent) = self.task.dialog(dialog).map(|facts| facts.agent.to_string()) else { return Ok(()) };
        let client = self.client.clone();
        self.side_work.spawn(async move {
            let charge = client.refresh(&refresh, &Meter::default()).await.map_or_else(
                |failure| {
                    tracing::warn!(kind = ?failure.kind, "the cache was not refreshed");
                    failure.charge
                },
                Some,
            );
            charge.map(|charge| Input::Charged { agent, charge })
        });
        Ok(())
    }
}

/// The transcript keeps each call as the model wrote it.
fn mended_calls(answer: &Answer, offered: &[&str]) -> BTreeMap<usize, ToolCall> {
    let calls = answer.calls.iter().enumerate();
    calls.filter_map(|(index, call)| Some((index, mend_call(call, offered, built_in_schema)?))).collect()
}
