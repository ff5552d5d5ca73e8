//! The person: the team that they set up, and what they do to the task.

use baton_kernel::{
    Agent, BlockCode, BranchSettings, Direction, GoalChange, Handle, Input, JobId, KeepWarm, LEAD, Limits, Measure,
    QuestionId, REVIEWER, Recheck, Request, Resume, Settings, Span, Status, WORK_TOOLS, Words,
};

use crate::dice::Dice;
use crate::world::{FORMATS, MISSING, REPORTS, SIZE, SPEED, TESTS, TIME};

pub const WORKERS: [&str; 2] = ["coder", "scout"];
pub const MOST_REFRESHES: u32 = 2;
/// After these, a person whose number is stuck no longer tries other measures.
const ROUNDS_OF_HOPE: u32 = 20;

pub fn settings(dice: &mut Dice) -> Settings {
    let limits = Limits {
        calls: dice.pick(&[6, 2000, 2000, 2000]),
        cost_usd: dice.pick(&[0.01, 50.0, 50.0, 50.0]),
        tokens: dice.chance(5).then_some(20_000),
        time: dice.chance(5).then_some(Span::minutes(1)),
        rounds: dice.pick(&[2, 100, 100]),
        stalled_rounds: dice.pick(&[1, 3]),
        patience: dice.pick(&[1, 2, 4]),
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
        let keep_warm = dice.chance(30).then(|| KeepWarm { every: dice.span(60), at_most: MOST_REFRESHES });
        (name.to_string(), Agent { provider, context_tokens: dice.pick(&[3000, 200_000]), tools, keep_warm })
    };
    let agents = [LEAD, REVIEWER].into_iter().chain(WORKERS).map(agent).collect();
    Settings {
        limits,
        defer: dice.chance(85),
        compare: dice.chance(60),
        notifies: dice.chance(40),
        branch: dice.chance(50).then(|| any_branch(dice)),
        takes_turns: dice.chance(80),
        agents,
    }
}

/// A name that is taken never gets as far as the kernel, so each is new.
fn any_branch(dice: &mut Dice) -> BranchSettings {
    BranchSettings { name: dice.chance(90).then(|| dice.mark()), pull_request: dice.chance(50) }
}

fn any_measure(dice: &mut Dice) -> Measure {
    let command = dice.pick(&[SPEED, SPEED, SIZE, TIME]);
    let (direction, sign) = if command == SPEED { (Direction::Maximize, 1.0) } else { (Direction::Minimize, -1.0) };
    let target = dice.chance(50).then(|| sign * dice.pick(&[0.0, 200.0, 400.0, 600.0]));
    Measure { command: command.into(), direction, target, samples: dice.pick(&[None, Some(1), Some(1), Some(2)]) }
}

fn goal(dice: &mut Dice, settings: &Settings) -> GoalChange {
    GoalChange {
        objective: Some(dice.mark()),
        checks: (0..dice.below(3)).map(|_| check(dice)).collect(),
        protect: dice.chance(40).then(|| dice.pick(&TESTS).into()).into_iter().collect(),
        no_review: dice.chance(30),
        plan: dice.chance(20),
        measure: (settings.branch.is_some() && dice.chance(50)).then(|| any_measure(dice)),
        ..GoalChange::default()
    }
}

fn check(dice: &mut Dice) -> String {
    let program = if dice.chance(10) { MISSING } else { dice.pick(&["check", "check", REPORTS, FORMATS]) };
    format!("{program} {}", dice.mark())
}

pub fn recheck(dice: &mut Dice) -> Request {
    match dice.below(4) {
        0 => Request::Resume(Resume::default()),
        _ => Request::Recheck(dice.pick(&[Recheck::Report, Recheck::Block, Recheck::Reopen])),
    }
}

/// What a person asks of a task that has nothing to do.
pub fn opening(dice: &mut Dice, settings: &Settings) -> Request {
    match dice.below(4) {
        0 => Request::Say(Words { text: dice.mark(), seen: None }),
        1 => Request::Resume(Resume { goal: goal(dice, settings), ..Resume::default() }),
        _ => Request::SetGoal(goal(dice, settings)),
    }
}

/// Any request or configuration, sensible or not.
pub fn whim(dice: &mut Dice, status: &Status, settings: &Settings) -> Input {
    let dialog = dice.any(&status.dialogs).filter(|_| dice.chance(95));
    let dialog = dialog.map_or("nobody".into(), |dialog| dialog.id.clone());
    Input::Request(match dice.below(33) {
        0..4 => Request::Send { to: dialog, text: any_text(dice) },
        4..7 => Request::Say(any_words(dice, status)),
        7..9 => Request::Answer { question: dice.chance(50).then(|| QuestionId(dice.below(4))), text: any_text(dice) },
        9..11 => Request::Pause,
        11..13 => Request::Interrupt { dialog },
        13 => Request::Stop,
        14..18 => Request::Cancel { handle: any_handle(dice, status) },
        18..20 => Request::Resume(Resume::default()),
        20..22 => Request::Resume(any_resume(dice, status, settings)),
        22 => Request::Archive,
        23..25 => Request::SetGoal(any_goal_change(dice, settings)),
        25 => return Input::Configure(any_settings(dice, settings)),
        26 => Request::Leave,
        27 => recheck(dice),
        28 => Request::Approve,
        29 if settings.branch.is_some() => Request::Stop,
        30 => Request::SetGoal(GoalChange { measure: Some(any_measure(dice)), ..GoalChange::default() }),
        31 => Request::Resume(Resume { settings: Some(any_settings(dice, settings)), ..Resume::default() }),
        _ => help(dice, status, settings),
    })
}

fn any_text(dice: &mut Dice) -> String {
    if dice.chance(90) { dice.mark() } else { " ".into() }
}

fn any_words(dice: &mut Dice, status: &Status) -> Words {
    let seen = dice.any(&status.questions).filter(|_| dice.chance(80));
    Words { text: any_text(dice), seen: seen.map(|question| question.id) }
}

fn any_goal_change(dice: &mut Dice, settings: &Settings) -> GoalChange {
    let terms = if dice.chance(50) { goal(dice, settings) } else { GoalChange::default() };
    GoalChange { objective: dice.chance(70).then(|| any_text(dice)), no_goal: dice.chance(25), ..terms }
}

fn any_settings(dice: &mut Dice, settings: &Settings) -> Settings {
    let mut settings = settings.clone();
    settings.limits.parallel = dice.pick(&[0, 1, 16]);
    settings.agents.retain(|_, _| dice.chance(95));
    if let Some(branch) = &mut settings.branch {
        let name = if dice.chance(40) { Some(dice.mark()) } else { branch.name.take() };
        *branch = BranchSettings { name, pull_request: dice.chance(50) };
    }
    settings
}

fn any_resume(dice: &mut Dice, status: &Status, settings: &Settings) -> Resume {
    Resume {
        settings: dice.chance(40).then(|| any_settings(dice, settings)),
        goal: if dice.chance(40) { any_goal_change(dice, settings) } else { GoalChange::default() },
        words: dice.chance(60).then(|| any_words(dice, status)),
    }
}

pub fn any_handle(dice: &mut Dice, status: &Status) -> Handle {
    let work = dice.any(status.in_flight.iter().chain(&status.services)).filter(|_| dice.chance(85));
    work.map_or_else(|| Handle::Job(JobId(dice.below(6))), |work| work.handle)
}

/// What the status asks for.
pub fn help(dice: &mut Dice, status: &Status, settings: &Settings) -> Request {
    let Limits { calls, cost_usd, tokens, time, rounds, .. } = Limits::default();
    let round = status.goal.as_ref().map_or(0, |goal| goal.round);
    let rounds = rounds * (1 + round / rounds);
    let limits = Limits { calls, cost_usd, tokens, time, rounds, ..settings.limits.clone() };
    // With deferral off, a lead that cannot cancel a hung job spends its rounds on it.
    let is_fed_up = status.usage.calls > 400;
    let code = status.blocked.as_ref().map(|blocked| blocked.code);
    let is_stuck_on_number =
        code == Some(BlockCode::NoProgress) && status.goal.as_ref().is_some_and(|goal| goal.scores.is_some());
    // A plan cannot be approved while another dialog is held, so answers alone may lead nowhere.
    match dice.any(&status.questions).filter(|_| dice.chance(90)) {
        Some(question) if question.is_plan && dice.chance(70) => Request::Approve,
        Some(question) if dice.chance(50) => Request::Say(Words { text: dice.mark(), seen: Some(question.id) }),
        Some(question) => Request::Answer { question: Some(question.id), text: dice.mark() },
        None if !status.in_flight.is_empty() && (is_fed_up || dice.chance(60)) => {
            Request::Cancel { handle: any_handle(dice, status) }
        }
        None if status.blocked.is_some() && limits != settings.limits => {
            Request::Resume(Resume { settings: Some(Settings { limits, ..settings.clone() }), ..Resume::default() })
        }
        None if code == Some(BlockCode::Delivery) && dice.chance(50) => {
            let settings = Settings { branch: Some(any_branch(dice)), ..settings.clone() };
            Request::Resume(Resume { settings: Some(settings), ..Resume::default() })
        }
        // Not every target can be reached, and not every lead can write.
        None if is_stuck_on_number && dice.chance(50) => {
            let no_goal = dice.chance(30) || round > ROUNDS_OF_HOPE;
            let goal = GoalChange { measure: (!no_goal).then(|| any_measure(dice)), no_goal, ..GoalChange::default() };
            Request::Resume(Resume { goal, ..Resume::default() })
        }
        None => {
            let protect = status.goal.as_ref().filter(|_| dice.chance(60)).map(|goal| goal.spec.protect.clone());
            let goal = GoalChange { protect: protect.unwrap_or_default(), ..GoalChange::default() };
            Request::Resume(Resume { goal, ..Resume::default() })
        }
    }
}
