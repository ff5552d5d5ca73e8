//! Making pieces fit a context.

use baton_transcript::clip;

use super::notice;
use crate::{Piece, Source};

const TAG_BYTES: usize = 60;
/// A piece that would get less than this says nothing.
const LEAST_BYTES: usize = 300;

/// Shortens the longest pieces alike until all fit in `bytes`. Where they are too many for that, the oldest of the
/// results and messages go.
pub fn fit(mut pieces: Vec<Piece>, bytes: usize) -> Vec<Piece> {
    let size = |piece: &Piece, most: usize| piece.text.len().min(most) + TAG_BYTES;
    let mut excess = pieces.iter().map(|piece| size(piece, LEAST_BYTES)).sum::<usize>().saturating_sub(bytes);
    let count = pieces.len();
    pieces.retain(|piece| {
        let goes = excess > 0 && matches!(piece.source, Source::ToolResult | Source::Person | Source::Asked { .. });
        if goes {
            excess = excess.saturating_sub(size(piece, LEAST_BYTES));
        }
        !goes
    });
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
    let mut room = bytes.saturating_sub(pieces.len() * TAG_BYTES);
    for (done, length) in lengths.iter().enumerate() {
        let share = room / (lengths.len() - done);
        if *length > share {
            return share;
        }
        room -= length;
    }
    usize::MAX
}
