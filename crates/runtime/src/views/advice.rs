//! What a person can do about a block.

use baton_kernel::{BlockCode, Blocked, JobId, Limit, Status, Time};

#[derive(Clone, Debug, PartialEq)]
pub enum Advice {
    /// Or cancel it.
    WaitForJob(Option<JobId>),
    WaitForProvider,
    FixProvider,
    /// A block that format 1 stored does not say which limit, and no multiple raises a limit of zero.
    RaiseLimit {
        limit: Option<Limit>,
        to: Option<String>,
    },
    /// That of the task's group.
    RaiseBudget,
    FixWorkspace,
    FixCheck,
    FixMeasure,
    FixDelivery,
    Reopen,
    Steer,
}

impl Advice {
    pub fn of(blocked: &Blocked, status: &Status, now: Time) -> Self {
        match blocked.code {
            BlockCode::WaitTimeout => Self::WaitForJob(blocked.job),
            BlockCode::Provider if blocked.lifts_itself => Self::WaitForProvider,
            BlockCode::Provider => Self::FixProvider,
            BlockCode::Budget if blocked.limit == Some(Limit::Group) => Self::RaiseBudget,
            BlockCode::Budget => {
                let to = blocked.limit.and_then(|limit| raised(limit, status, now));
                Self::RaiseLimit { limit: blocked.limit, to }
            }
            BlockCode::Workspace => Self::FixWorkspace,
            BlockCode::Check => Self::FixCheck,
            BlockCode::Measure => Self::FixMeasure,
            BlockCode::Delivery => Self::FixDelivery,
            BlockCode::StaleReceipt => Self::Reopen,
            BlockCode::Declared | BlockCode::NoProgress => Self::Steer,
        }
    }

    /// For a place that has controls of its own.
    pub fn in_words(&self) -> String {
        match self {
            Self::WaitForJob(_) => "It goes on if the job prints or ends.".into(),
            Self::WaitForProvider => "It goes on when the provider is back.".into(),
            Self::FixProvider => "Fix that or choose another model, then resume.".into(),
            Self::RaiseLimit { limit: Some(limit), to: Some(to) } => {
                format!("Raise {limit} to go on, such as to {to}.")
            }
            Self::RaiseLimit { .. } => "Raise the limit to go on.".into(),
            Self::RaiseBudget => {
                "It goes on when its group can pay; `baton resume GROUP --budget USD` gives more.".into()
            }
            Self::FixWorkspace | Self::FixDelivery => "Fix that, then resume.".into(),
            Self::FixMeasure => "Fix that or change the measure, then resume.".into(),
            Self::FixCheck => "Install its program or change the check, then resume.".into(),
            Self::Reopen => "Resume to have the team work on the goal again.".into(),
            Self::Steer => "A message from you lifts the block.".into(),
        }
    }

    /// With the commands to type for the task `id`.
    pub fn with_commands(&self, id: &str) -> String {
        match self {
            Self::WaitForJob(Some(job)) => {
                format!("It goes on if the job prints or ends; `baton cancel {id} {job}` ends it.")
            }
            Self::WaitForJob(None) | Self::WaitForProvider | Self::RaiseBudget => self.in_words(),
            Self::FixProvider => format!("Fix that, or choose another `--model`, and `baton resume {id}`."),
            Self::RaiseLimit { limit, to } => {
                let name = limit.map_or("limits.NAME".into(), |limit| limit.to_string());
                format!("Raise it with `baton resume {id} -c {name}={}`.", to.as_deref().unwrap_or("MORE"))
            }
            Self::FixWorkspace => format!("Fix that, and `baton resume {id}`."),
            Self::FixCheck => format!("Install its program and `baton resume {id}`, or give another with `--check`."),
            Self::FixMeasure => {
                format!("Fix that and `baton resume {id}`, or give another `--minimize` or `--maximize`.")
            }
            Self::FixDelivery => {
                format!("`baton resume {id}` tries again, and takes another `--branch NAME` or `--no-pr`.")
            }
            Self::Reopen => format!("`baton resume {id}` has the team work on the goal again."),
            Self::Steer => format!(
                "Steer it with `baton send {id} TEXT`, then `baton resume {id}`, which also takes another `--check`."
            ),
        }
    }
}

/// Twice the limit, or a higher multiple where that would be spent too, as time is while a task stays blocked.
fn raised(limit: Limit, status: &Status, now: Time) -> Option<String> {
    let (limits, spend) = (&status.limits, &status.usage);
    let times_spent = match limit {
        Limit::Calls => spend.calls as f64 / limits.calls as f64,
        Limit::CostUsd => spend.cost_micros as f64 / 1e6 / limits.cost_usd,
        Limit::Tokens => spend.usage.total_tokens() as f64 / limits.tokens? as f64,
        Limit::Time => (now - status.created).0 as f64 / limits.time?.0 as f64,
        Limit::Rounds => f64::from(status.goal.as_ref()?.round) / f64::from(limits.rounds),
        Limit::Group => return None,
    };
    let factor = (times_spent.round() + 1.0).max(2.0) as u32;
    times_spent.is_finite().then(|| limits.value_times(limit, factor))
}

#[cfg(test)]
mod tests {
    use baton_kernel::Span;

    use super::*;

    fn hint(limit: Option<Limit>, status: &Status, now: Time) -> String {
        let blocked =
            Blocked { code: BlockCode::Budget, message: String::new(), lifts_itself: false, job: None, limit };
        Advice::of(&blocked, status, now).with_commands("t")
    }

    #[test]
    fn the_limit_that_is_suggested_is_not_spent_already() {
        let mut status = Status::default();
        status.usage.calls = status.limits.calls;
        assert!(hint(Some(Limit::Calls), &status, Time(0)).contains("`baton resume t -c limits.calls=4000`"));
        status.limits.time = Some(Span::minutes(60));
        let next_morning = Time(Span::minutes(9 * 60).0);
        assert!(hint(Some(Limit::Time), &status, next_morning).contains("limits.time=10h`"));
    }

    #[test]
    fn no_figure_is_made_up() {
        let mut status = Status::default();
        status.limits.calls = 0;
        assert!(hint(Some(Limit::Calls), &status, Time(0)).contains("limits.calls=MORE"));
        assert!(hint(None, &status, Time(0)).contains("limits.NAME=MORE"));
    }
}
