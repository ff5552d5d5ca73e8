//! The person: the team that they set up, and what they do to the task.

use baton_kernel::{
    Agent, DialogId, GoalSpec, Handle, JobId, LEAD, Limits, QuestionId, REVIEWER, Request, Settings, Span, Status,
    WORK_TOOLS,
};

use crate::dice::Dice;

pub const WORKERS: [&str; 2] = ["coder", "scout"];

pub fn settings(dice: &mut Dice) -> Settings {
    let limits = Limits {
        calls: dice.pick(&[6, 2000, 2000, 2000]),
        cost_usd: dice.pick(&[0.01, 50.0, 50.0, 50.0]),
        tokens: dice.chance(5).then_some(20_000),
        time: dice.chance(5).then_some(Span::minutes(1)),
        rounds: dice.pick(&[2, 100, 100]),
        stalled_rounds: dice.pick(&[1, 3]),
        diligence: dice.pick(&[0, 2]),
        parallel: dice.pick(&[1, 2, 16, 16]),
        depth: dice.pick(&[1, 2, 4]),
        wait: dice.span(60).max(Span::seconds(3)),
        check_in: dice.span(120),
        question: dice.span(60),
        foreground: dice.span(30),
        outage: dice.span(600),
        ..Limits::default()
    };
    let agent = |name: &str| {
        let tools = WORK_TOOLS.iter().filter(|_| dice.chance(97)).map(|tool| tool.to_string()).collect();
        let provider = dice.pick(&["near", "far"]).into();
        (name.to_string(), Agent { provider, context_tokens: dice.pick(&[3000, 200_000]), tools })
    };
    let agents = [LEAD, REVIEWER].into_iter().chain(WORKERS).map(agent).collect();
    Settings { limits, defer: dice.chance(85), agents }
}

fn goal(dice: &mut Dice) -> GoalSpec {
    GoalSpec {
        objective: dice.mark(),
        checks: (0..dice.below(3)).map(|_| format!("check {}", dice.mark())).collect(),
        protect: dice.chance(40).then(|| "tests/**".to_string()).into_iter().collect(),
        review: dice.chance(70),
    }
}

pub fn opening(dice: &mut Dice) -> Request {
    if dice.chance(75) {
        Request::SetGoal(Some(goal(dice)))
    } else {
        Request::Send { to: DialogId::main(), text: dice.mark() }
    }
}

/// Any command, sensible or not.
pub fn whim(dice: &mut Dice, status: &Status, settings: &Settings) -> Request {
    let dialog = dice.any(&status.dialogs).filter(|_| dice.chance(95));
    let dialog = dialog.map_or("nobody".into(), |dialog| dialog.id.clone());
    let text = if dice.chance(95) { dice.mark() } else { " ".into() };
    match dice.below(24) {
        0..5 => Request::Send { to: dialog, text },
        5..7 => Request::Answer { question: dice.chance(50).then(|| QuestionId(dice.below(4))), text },
        7..9 => Request::Pause,
        9..11 => Request::Interrupt { dialog },
        11 => Request::Stop,
        12..16 => Request::Cancel { handle: any_handle(dice, status) },
        16..19 => Request::Resume(Default::default()),
        19 => Request::Archive,
        20 => Request::SetGoal(dice.chance(70).then(|| GoalSpec { objective: text, ..goal(dice) })),
        21 => {
            let mut settings = settings.clone();
            settings.limits.parallel = dice.pick(&[0, 1, 16]);
            settings.agents.retain(|_, _| dice.chance(95));
            Request::Configure(settings)
        }
        22 => Request::Leave,
        _ => help(dice, status, settings),
    }
}

pub fn any_handle(dice: &mut Dice, status: &Status) -> Handle {
    let work = dice.any(status.in_flight.iter().chain(&status.services)).filter(|_| dice.chance(85));
    work.map_or_else(|| Handle::Job(JobId(dice.below(6))), |work| work.handle)
}

/// What the status asks for.
pub fn help(dice: &mut Dice, status: &Status, settings: &Settings) -> Request {
    let Limits { calls, cost_usd, tokens, time, rounds, .. } = Limits::default();
    let rounds = rounds * (1 + status.goal.as_ref().map_or(0, |goal| goal.round) / rounds);
    let limits = Limits { calls, cost_usd, tokens, time, rounds, ..settings.limits.clone() };
    // With deferral off, a lead that cannot cancel a hung job spends its rounds on it.
    let is_fed_up = status.usage.calls > 400;
    match dice.any(&status.questions) {
        Some(question) => Request::Answer { question: Some(question.id), text: dice.mark() },
        None if !status.in_flight.is_empty() && (is_fed_up || dice.chance(60)) => {
            Request::Cancel { handle: any_handle(dice, status) }
        }
        None if status.blocked.is_some() && limits != settings.limits => {
            Request::Configure(Settings { limits, ..settings.clone() })
        }
        None => Request::Resume(Default::default()),
    }
}
