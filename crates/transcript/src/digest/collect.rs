//! Setting aside, in one pass and bounded memory, every line that a digest might show.

use std::collections::{HashMap, VecDeque};

use super::kind::{Kind, kind_of, opens_frame, shape};

/// A longer line is cut into pieces, so that it can be shown in part.
const PIECE_BYTES: usize = 300;
const LINES_BEFORE_FAILURE: usize = 5;
const LINES_AFTER_FAILURE: usize = 14;
const STACK_LINES: usize = 2;
const LINES_AFTER_WARNING: usize = 6;
/// Failures that differ from this many earlier ones only in their numbers make way for those that differ in more.
const ALIKE_FAILURES: u32 = 3;
const MOST_SHAPES: usize = 4096;

/// How much of the output lies before some point.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub pieces: u64,
    pub lines: u64,
    /// As printed, colours included.
    pub bytes: u64,
    pub failures: u64,
}

#[derive(Clone)]
pub struct Piece {
    pub text: String,
    pub kind: Kind,
    pub start: Position,
    pub end: Position,
}

/// Why a piece might be shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Head,
    Failure,
    /// Much like an earlier failure.
    Repeat,
    /// Next to a failure.
    Context,
    Totals,
    Suspect,
    Warning,
    /// Unlike the lines around it.
    Unusual,
}

/// The first pieces that were set aside for one reason.
#[derive(Default)]
pub struct Pile {
    pub pieces: Vec<Piece>,
    pub bytes: usize,
}

#[derive(Default)]
pub struct Collection {
    /// The most that a pile, or the tail, has any use for.
    room_bytes: usize,
    piles: [Pile; Reason::Unusual as usize + 1],
    pub tail: VecDeque<Piece>,
    tail_bytes: usize,
    pub position: Position,
    pub plain_bytes: u64,
    /// Of the kinds that only logs have.
    pub log_lines: u64,
    /// That open like one of the two before.
    pub similar_lines: u64,
    openings: [u64; 2],
    /// How many lines of a stack trace have just gone by.
    frames: usize,
    failure_shapes: HashMap<u64, u32>,
    /// What the next lines belong to, and for how many more.
    following: Option<(Reason, usize)>,
    /// The pieces at the end of the tail that belong to nothing, unless a failure comes next.
    loose_pieces: usize,
    is_in_context: bool,
}

impl Collection {
    pub fn new(room_bytes: usize) -> Self {
        Self { room_bytes, ..Self::default() }
    }

    pub fn pile(&self, reason: Reason) -> &Pile {
        &self.piles[reason as usize]
    }

    pub fn add_line(&mut self, line: &str, printed_bytes: u64) {
        let kind = kind_of(line);
        let mut reason = self.reason_for(line, kind);
        let line_end = self.position.bytes + printed_bytes;
        self.plain_bytes += line.len() as u64;
        self.log_lines += u64::from(!matches!(kind, Kind::Other | Kind::Suspect));

        let mut rest = line;
        while !rest.is_empty() {
            let is_first = rest.len() == line.len();
            let text;
            (text, rest) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
            let start = self.position;
            self.position = Position {
                pieces: start.pieces + 1,
                lines: start.lines + u64::from(text.ends_with('\n')),
                bytes: if rest.is_empty() { line_end } else { line_end.min(start.bytes + text.len() as u64) },
                failures: start.failures + u64::from(is_first && kind.reports_failure()),
            };
            self.add_piece(Piece { text: text.into(), kind, start, end: self.position }, reason);
            // The rest of a long failure is worth less than the start of the next one.
            reason = (is_first && matches!(reason, Some(Reason::Failure | Reason::Context))).then_some(Reason::Context);
        }
        self.position.bytes = line_end;
    }

    /// Bytes that cannot be had.
    pub fn add_gap(&mut self, bytes: u64) {
        self.position.pieces += 1;
        self.position.bytes += bytes;
    }

    fn reason_for(&mut self, line: &str, kind: Kind) -> Option<Reason> {
        let first_word = line.split_ascii_whitespace().next().unwrap_or_default();
        let opening = shape(first_word);
        let is_similar = self.openings.contains(&opening);
        self.frames = if opens_frame(first_word) { self.frames + 1 } else { 0 };
        let is_deep_in_a_stack = self.frames > STACK_LINES;
        self.openings = [opening, self.openings[0]];
        self.similar_lines += u64::from(is_similar);

        let following = self.following.take();
        let loose_pieces = std::mem::take(&mut self.loose_pieces);
        match (kind, following) {
            (Kind::Routine, _) => None,
            (Kind::Totals, _) => Some(Reason::Totals),
            (Kind::Failure | Kind::FailedTotals, _) => {
                let reason = self.failure_or_repeat(line);
                let before = self.tail.len().saturating_sub(loose_pieces.min(LINES_BEFORE_FAILURE));
                for piece in self.tail.range(before..) {
                    self.piles[Reason::Context as usize].offer(piece, self.room_bytes);
                }
                self.following = Some((Reason::Context, LINES_AFTER_FAILURE));
                Some(reason)
            }
            (Kind::Warning, _) => {
                self.following = Some((Reason::Warning, LINES_AFTER_WARNING));
                Some(Reason::Warning)
            }
            (_, Some((reason, left @ 1..))) => {
                self.following = Some((reason, left - 1));
                let is_needed = reason == Reason::Context || kind == Kind::Other;
                let reason = if is_needed { reason } else { Reason::Suspect };
                (!is_deep_in_a_stack).then_some(reason)
            }
            _ if is_deep_in_a_stack => None,
            (Kind::Suspect, _) => {
                self.following = Some((Reason::Suspect, 2));
                Some(Reason::Suspect)
            }
            (Kind::Other, _) => {
                self.loose_pieces = loose_pieces + 1;
                (!is_similar && !first_word.is_empty()).then_some(Reason::Unusual)
            }
        }
    }

    fn failure_or_repeat(&mut self, line: &str) -> Reason {
        if self.failure_shapes.len() >= MOST_SHAPES {
            return Reason::Repeat;
        }
        let seen = self.failure_shapes.entry(shape(line)).or_default();
        *seen = seen.saturating_add(1);
        if *seen <= ALIKE_FAILURES { Reason::Failure } else { Reason::Repeat }
    }

    fn add_piece(&mut self, piece: Piece, reason: Option<Reason>) {
        self.piles[Reason::Head as usize].offer(&piece, self.room_bytes);
        // Context makes no sense without the failures in its midst.
        if reason == Some(Reason::Repeat) && self.is_in_context {
            self.piles[Reason::Context as usize].offer(&piece, self.room_bytes);
        }
        self.is_in_context = reason == Some(Reason::Context);
        if let Some(reason) = reason {
            let pile = &mut self.piles[reason as usize];
            // The very same line again is only counted, unless it is the message of another failure.
            let explains_another =
                self.tail.back().is_some_and(|last| last.kind == Kind::Failure && last.text != piece.text);
            let is_same = reason == Reason::Repeat && pile.pieces.last().is_some_and(|last| last.text == piece.text);
            if !is_same || explains_another {
                pile.offer(&piece, self.room_bytes);
            }
        }
        self.tail_bytes += piece.text.len();
        self.tail.push_back(piece);
        while self.tail_bytes > self.room_bytes
            && let Some(oldest) = self.tail.pop_front()
        {
            self.tail_bytes -= oldest.text.len();
        }
    }
}

impl Pile {
    fn offer(&mut self, piece: &Piece, room_bytes: usize) {
        if self.bytes < room_bytes {
            self.bytes += piece.text.len();
            self.pieces.push(piece.clone());
        }
    }
}
