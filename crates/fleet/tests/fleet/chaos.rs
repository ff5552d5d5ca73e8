//! Tasks on four workers, while workers, the network and both servers fail.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use baton_kernel::Event;
use baton_scripted::{Request, Server};
use rustix::process::Signal;

use crate::rig::{Rig, Worker, name_in};
use crate::words::*;

/// Longer than Temporal waits for a heartbeat.
const OUTAGE: Duration = Duration::from_secs(13);
const PATIENCE: Duration = Duration::from_secs(180);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Kill,
    Freeze,
    Partition,
    TemporalRestart,
    StoreRestart,
}

/// Every fourth task asks a question, and every other one waits for a job.
fn script(request: &Request) -> Reply {
    let name = name_in(request);
    let number: usize = name[1..].parse().unwrap();
    let reply = match request.answers() {
        0 => write("first", &name),
        1 if number.is_multiple_of(4) => ask_human("Which colour?"),
        1 if number % 2 == 1 => background("sleep 1"),
        1 => shell("true"),
        _ => {
            let colour = if request.heard().contains(&format!("teal-{name}")) { "teal" } else { "none" };
            write("second", colour).and(claim())
        }
    };
    reply.after(Duration::from_millis(500))
}

/// Each kind of fault comes once, in random order. Then workers are killed and frozen until all is done.
pub fn run(count: usize, seed: u64) -> String {
    let mut rig = Rig::around(Server::start(script).unwrap()).with_s3();
    let mut workers = ["one", "two", "three", "four"].map(|name| rig.worker(name, "--jobs 2"));
    let names: Vec<String> = (0..count).map(|number| format!("t{number}")).collect();
    let (began, mut random) = (Instant::now(), fastrand::Rng::with_seed(seed));
    let mut first = vec![Fault::Kill, Fault::Freeze, Fault::Partition, Fault::TemporalRestart, Fault::StoreRestart];
    random.shuffle(&mut first);
    // Work comes in waves, so that each fault meets some.
    let mut waves = names.chunks(count.div_ceil(first.len()));
    let (mut faults, mut seen) = (BTreeMap::<Fault, u32>::new(), Seen::default());
    while seen.commits.len() < count {
        if let Some(wave) = waves.next() {
            crate::rig::until("a submission", || rig.run(&rig.submission(wave, EASY)).0 == 0);
        }
        let calls = rig.model.count();
        seen.watch(&rig, Duration::from_secs(10), || rig.model.count() > calls + 1);
        let fault = first.pop().unwrap_or(if random.bool() { Fault::Kill } else { Fault::Freeze });
        let busy: Vec<usize> = (0..workers.len()).filter(|at| seen.is_at_work(&workers[*at])).collect();
        if let Some(at) = random.choice(busy).or((waves.len() > 0 || faults.len() < 5).then(|| random.usize(..4))) {
            inflict(fault, &mut rig, &mut workers[at], &mut seen);
            *faults.entry(fault).or_default() += 1;
        }
        seen.watch(&rig, Duration::from_secs(3), || false);
    }
    let took = began.elapsed().as_secs();
    assert_eq!(rig.git("for-each-ref refs/heads/baton").lines().count(), count);
    for (number, name) in names.iter().enumerate() {
        let (id, branch) = (format!("night.{name}"), format!("baton/night/{name}"));
        assert_eq!(rig.git(&format!("rev-list main..{branch}")).trim(), seen.commits[&id]);
        let colour = if number.is_multiple_of(4) { "teal" } else { "none" };
        assert_eq!(
            rig.git(&format!("cat-file -p {branch}:first; git -C origin.git show {branch}:second")),
            format!("{name}{colour}")
        );
        assert_eq!(rig.events(&id).iter().filter(|event| matches!(event, Event::Achieved { .. })).count(), 1, "{id}");
    }
    assert_eq!(rig.model.complaints(), [""; 0]);
    let takeovers = rig.shell("cat one.log two.log three.log four.log").matches("taken over").count();
    let (calls, needed) = (rig.model.count(), 3 * count);
    format!("{count} tasks in {took} s, with {takeovers} takeovers and {calls} model calls for {needed}: {faults:?}")
}

fn inflict(fault: Fault, rig: &mut Rig, worker: &mut Worker, seen: &mut Seen) {
    match fault {
        Fault::Kill => worker.process.start_again(),
        Fault::Freeze => {
            worker.process.signal(Signal::STOP);
            seen.watch(rig, OUTAGE, || false);
            worker.process.signal(Signal::CONT);
        }
        Fault::Partition => {
            worker.network.set_cut(true);
            seen.watch(rig, OUTAGE, || false);
            worker.network.set_cut(false);
        }
        Fault::TemporalRestart => rig.temporal.as_mut().unwrap().start_again(),
        Fault::StoreRestart => rig.s3.as_mut().unwrap().start_again(),
    }
}

/// What a person has been shown, and has had acknowledged.
#[derive(Default)]
struct Seen {
    tasks: Vec<Value>,
    commits: BTreeMap<String, String>,
    answered: Vec<String>,
    last_receipt: Option<Instant>,
}

impl Seen {
    fn is_at_work(&self, worker: &Worker) -> bool {
        let name = format!("{}@", worker.process.child.id());
        self.tasks.iter().any(|task| task["worker"].as_str().is_some_and(|holder| holder.starts_with(&name)))
    }

    /// Answers each question once, and requires that a receipt which was shown stays.
    fn watch(&mut self, rig: &Rig, longest: Duration, is_enough: impl Fn() -> bool) {
        let began = Instant::now();
        while began.elapsed() < longest && !is_enough() {
            let looked = Instant::now();
            self.tasks = rig.tasks();
            for task in &self.tasks {
                let id = task["id"].as_str().unwrap().to_string();
                let commit = task["delivery"]["commit"].as_str().filter(|_| task["state"] == "achieved");
                assert!(self.commits.get(&id).is_none_or(|shown| commit == Some(shown)), "{task}");
                assert_ne!(task["state"], "blocked", "{task}");
                if commit.is_some_and(|commit| self.commits.insert(id.clone(), commit.into()).is_none()) {
                    self.last_receipt = Some(Instant::now());
                }
                let answer = || rig.run(&format!("answer {id} teal-{}", &id["night.".len()..])).0 == 0;
                if task["state"] == "asking" && !self.answered.contains(&id) && answer() {
                    self.answered.push(id);
                }
            }
            assert!(self.last_receipt.get_or_insert(began).elapsed() < PATIENCE, "the fleet has stalled");
            sleep(Duration::from_millis(300).max(looked.elapsed()).min(Duration::from_secs(3)));
        }
    }
}
