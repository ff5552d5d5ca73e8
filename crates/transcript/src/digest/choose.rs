//! Choosing, among the pieces that were set aside, those that fit.

use std::collections::BTreeMap;

use super::collect::{Collection, Piece, Reason};
use super::kind::Kind;

/// What a piece costs beyond its text when it opens a new gap.
const NOTICE_BYTES: usize = 32;

pub struct Choice<'a> {
    collection: &'a Collection,
    /// By their place in the output.
    pub pieces: BTreeMap<u64, &'a Piece>,
    left_bytes: usize,
}

impl<'a> Choice<'a> {
    /// A log needs little beyond its failures, and those get all the room that there is.
    pub fn of_log(collection: &'a Collection, bytes: usize) -> Self {
        let mut choice = Self { collection, pieces: BTreeMap::new(), left_bytes: bytes };
        let last = collection.tail.iter().rev();
        choice.take(last.clone().take(1), bytes / 4);
        choice.take_pile(Reason::Failure, bytes / 2);
        choice.take(last.clone().filter(|piece| piece.kind == Kind::FailedTotals), bytes / 16);
        choice.take(last.take_while(|piece| piece.kind != Kind::Routine), (bytes / 8).min(400));
        // Where there are many suites, the last totals are those of them all.
        choice.take(collection.tail.iter().rev().filter(|piece| piece.kind == Kind::Totals).take(3), bytes / 16);
        choice.take_pile(Reason::Context, bytes / 5);
        choice.take_pile(Reason::Failure, bytes);
        choice.take_pile(Reason::Totals, bytes / 8);
        choice.take_pile(Reason::Repeat, bytes);
        choice.take_pile(Reason::Suspect, bytes / 4);
        choice.take_pile(Reason::Warning, 500);
        choice.take_pile(Reason::Unusual, 250);
        choice.fill_small_gaps();
        choice
    }

    /// Head and tail, and any failure between them.
    pub fn of_other_output(collection: &'a Collection, bytes: usize) -> Self {
        let mut choice = Self { collection, pieces: BTreeMap::new(), left_bytes: bytes };
        choice.take_pile(Reason::Failure, bytes / 2);
        choice.take_pile(Reason::Context, bytes / 8);
        choice.take_pile(Reason::Repeat, bytes / 8);
        // Where such words are common, they are the subject and not an event.
        if collection.pile(Reason::Suspect).bytes <= bytes / 16 {
            choice.take_pile(Reason::Suspect, bytes / 8);
        }
        // More of the same would tell nothing.
        let is_repetitive = collection.similar_lines * 10 > collection.position.lines * 9 + 100;
        let end_bytes = (choice.left_bytes / 2).min(if is_repetitive { 1500 } else { 6000 });
        choice.take(collection.tail.iter().rev(), end_bytes);
        choice.take_pile(Reason::Head, end_bytes);
        choice
    }

    /// A notice would take more room than such a line.
    fn fill_small_gaps(&mut self) {
        for piece in self.collection.pile(Reason::Head).pieces.iter().chain(&self.collection.tail) {
            let place = piece.start.pieces;
            let is_alone =
                (place == 0 || self.pieces.contains_key(&(place - 1))) && self.pieces.contains_key(&(place + 1));
            if is_alone && piece.text.len() <= NOTICE_BYTES {
                self.pieces.insert(place, piece);
            }
        }
    }

    fn take_pile(&mut self, reason: Reason, bytes: usize) {
        self.take(self.collection.pile(reason).pieces.iter(), bytes);
    }

    /// Takes pieces in turn, until one does not fit in `bytes`.
    fn take(&mut self, pieces: impl Iterator<Item = &'a Piece>, mut bytes: usize) {
        for piece in pieces {
            let place = piece.start.pieces;
            if self.pieces.contains_key(&place) {
                continue;
            }
            let has_neighbour = self.pieces.range(place.saturating_sub(1)..=place + 1).next().is_some();
            let cost = piece.text.len() + if has_neighbour { 0 } else { NOTICE_BYTES };
            if cost > bytes.min(self.left_bytes) {
                return;
            }
            bytes -= cost;
            self.left_bytes -= cost;
            self.pieces.insert(place, piece);
        }
    }
}
