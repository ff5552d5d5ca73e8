//! Input and output. Each has a thread of its own, so a slow terminal or pipe holds no task up.

use std::io::{self, BufRead, IsTerminal, Read};
use std::path::PathBuf;

use baton_kernel::MESSAGE_BYTES;
use baton_runtime::read_text;
use baton_transcript::Secrets;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_blocking};

use super::editor::Editor;
use super::typed::{Keyed, QUIT};
use super::view::{Line, Voice};
use crate::screen::{show, to_stderr};

const WAITING_FRAMES: usize = 16;
const LINES_TYPED_AHEAD: usize = 1000;

pub struct Terminal {
    keys: mpsc::Receiver<Keyed>,
    interrupts: Signal,
    frames: Option<mpsc::Sender<Vec<Line>>>,
    printer: JoinHandle<()>,
    /// None where input or output is not a capable terminal.
    editor: Option<Editor>,
}

impl Terminal {
    pub fn open(history: PathBuf, secrets: Secrets) -> io::Result<Self> {
        let interrupts = signal(SignalKind::interrupt())?;
        let (keyed, keys) = mpsc::channel(if io::stdin().is_terminal() { LINES_TYPED_AHEAD } else { 1 });
        let (frames, mut unprinted) = mpsc::channel::<Vec<Line>>(WAITING_FRAMES);
        let (editor, mut above_prompt) = Editor::start(history, secrets, keyed.clone()).unzip();
        if editor.is_none() {
            std::thread::spawn(move || read_plainly(&keyed));
        }
        let printer = spawn_blocking(move || {
            while let Some(lines) = unprinted.blocking_recv() {
                match &mut above_prompt {
                    Some(printer) => printer.print(lines.into_iter().map(|line| line.text + "\n").collect()),
                    None => lines.iter().for_each(print_plainly),
                }
            }
        });
        Ok(Self { keys, interrupts, frames: Some(frames), printer, editor })
    }

    pub fn is_editing(&self) -> bool {
        self.editor.is_some()
    }

    /// A signal comes through even while no line is wanted.
    pub async fn next(&mut self, wants_line: bool) -> Keyed {
        tokio::select! {
            keyed = self.keys.recv(), if wants_line => keyed.unwrap_or(Keyed::End),
            _ = self.interrupts.recv() => Keyed::Interrupt,
        }
    }

    pub async fn show(&self, lines: Vec<Line>, placeholder: &'static str) {
        let is_prompt_stale = self.editor.as_ref().is_some_and(|editor| editor.set_placeholder(placeholder));
        if let Some(frames) = self.frames.as_ref().filter(|_| is_prompt_stale || !lines.is_empty()) {
            send_frame(frames, lines).await;
        }
    }

    /// Waits until these last lines have been printed.
    pub async fn finish(&mut self, lines: Vec<Line>) {
        if let Some(frames) = self.frames.take().filter(|_| !lines.is_empty()) {
            send_frame(&frames, lines).await;
        }
        if let Err(error) = (&mut self.printer).await {
            tracing::warn!(%error, "the printer failed");
        }
    }
}

async fn send_frame(frames: &mpsc::Sender<Vec<Line>>, lines: Vec<Line>) {
    if frames.send(lines).await.is_err() {
        tracing::warn!("lines were lost, since the printer has ended");
    }
}

fn print_plainly(line: &Line) {
    match line.voice {
        Voice::Main | Voice::Result => show(&line.text),
        Voice::Person | Voice::Team | Voice::Notice => to_stderr(&line.text),
    }
}

fn read_plainly(keys: &mpsc::Sender<Keyed>) {
    loop {
        let mut bytes = Vec::new();
        let read = io::stdin().lock().take(MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut bytes);
        let keyed = match read.map_err(|error| error.to_string()).and_then(|_| read_text(&*bytes, MESSAGE_BYTES)) {
            Ok(line) if line.is_empty() || line.trim_end() == QUIT => return,
            Ok(line) => Keyed::Line(line.trim_end().into()),
            Err(why) => Keyed::Unreadable(why),
        };
        if keys.blocking_send(keyed).is_err() {
            return;
        }
    }
}
