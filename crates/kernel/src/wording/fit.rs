//! Making pieces fit a context.

use baton_transcript::clip;

use super::notice;
use crate::{Piece, Source};

/// A piece that would get less than this says nothing.
const LEAST_BYTES: usize = 300;

/// Shortens the longest pieces alike until all fit in `bytes`. Where they are too many for that, the oldest results
/// go, which can be fetched again, and only then the oldest messages.
pub fn fit(mut pieces: Vec<Piece>, bytes: usize) -> Vec<Piece> {
    let size = |piece: &Piece, most: usize| piece.text.len().min(most) + piece.source.frame_bytes();
    let mut excess = pieces.iter().map(|piece| size(piece, LEAST_BYTES)).sum::<usize>().saturating_sub(bytes);
    let count = pieces.len();
    let mut leave_out = |may_go: fn(&Source) -> bool| {
        pieces.retain(|piece| {
            let goes = excess > 0 && may_go(&piece.source);
            if goes {
                excess = excess.saturating_sub(size(piece, LEAST_BYTES));
            }
            !goes
        });
    };
    leave_out(|source| *source == Source::ToolResult);
    leave_out(|source| matches!(source, Source::Person | Source::Asked { .. }));
    let left_out = count - pieces.len();
    let most = most_for_each(&pieces, bytes).max(LEAST_BYTES);
    for piece in pieces.iter_mut().filter(|piece| piece.text.len() > most) {
        piece.text = clip(&piece.text, most).into_owned();
    }
    if left_out > 0 {
        pieces.push(notice(&format!("The {left_out} oldest messages and results did not fit, and are left out.")));
    }
    pieces
}

/// Short pieces stay whole, and the others share what they leave.
fn most_for_each(pieces: &[Piece], bytes: usize) -> usize {
    let mut lengths: Vec<usize> = pieces.iter().map(|piece| piece.text.len()).collect();
    lengths.sort_unstable();
    let mut room = bytes.saturating_sub(pieces.iter().map(|piece| piece.source.frame_bytes()).sum());
    for (done, length) in lengths.iter().enumerate() {
        let share = room / (lengths.len() - done);
        if *length > share {
            return share;
        }
        room -= length;
    }
    usize::MAX
}
