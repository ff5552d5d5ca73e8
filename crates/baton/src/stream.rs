//! Standard output for a result of any size: exact bytes in a pipe or a file, and inert text on a terminal.

use std::io::{self, IsTerminal, StdoutLock, Write};

use baton_runtime::Error;

use crate::screen;

/// Prints what `produce` writes, as it comes. None if the output took no more, as when `head` has gone.
pub fn print<T>(produce: impl FnOnce(&mut dyn Write) -> Result<T, Error>) -> Result<Option<T>, Error> {
    let stdout = io::stdout().lock();
    let mut stream = Stream { is_terminal: stdout.is_terminal(), stdout, open_line: Vec::new(), is_closed: false };
    let produced = produce(&mut stream);
    if stream.is_closed || !screen::note_written(stream.flush()) {
        return Ok(None);
    }
    produced.map(Some)
}

struct Stream {
    stdout: StdoutLock<'static>,
    is_terminal: bool,
    /// A terminal gets whole lines, so that no character or escape sequence is cut in two.
    open_line: Vec<u8>,
    is_closed: bool,
}

impl Stream {
    fn pass_on(&mut self, bytes: &[u8]) -> io::Result<()> {
        if !self.is_terminal {
            return self.stdout.write_all(bytes);
        }
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.open_line.extend(piece);
            if piece.ends_with(b"\n") {
                self.flush()?;
            }
        }
        Ok(())
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if screen::note_written(self.pass_on(bytes)) {
            return Ok(bytes.len());
        }
        self.is_closed = true;
        Err(io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        let line = std::mem::take(&mut self.open_line);
        self.stdout.write_all(screen::inert(&String::from_utf8_lossy(&line)).as_bytes())?;
        self.stdout.flush()
    }
}
