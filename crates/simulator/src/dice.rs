//! The only source of chance.

use baton_kernel::Span;

pub struct Dice {
    rng: fastrand::Rng,
    marks: u64,
    /// How often things go wrong, in percent of the usual. At zero everybody cooperates.
    pub trouble: u64,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        let mut dice = Self { rng: fastrand::Rng::with_seed(seed), marks: 0, trouble: 0 };
        dice.trouble = dice.pick(&[20, 50, 100, 200]);
        dice
    }

    pub fn below(&mut self, end: u64) -> u64 {
        self.rng.u64(..end)
    }

    pub fn chance(&mut self, percent: u64) -> bool {
        self.below(100) < percent
    }

    pub fn fault(&mut self, percent: u64) -> bool {
        self.below(100 * 100) < percent * self.trouble
    }

    pub fn is_calm(&self) -> bool {
        self.trouble == 0
    }

    pub fn any<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        self.rng.choice(choices.into_iter().collect::<Vec<_>>())
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// From a millisecond to about `seconds`, with short spans the likelier.
    pub fn span(&mut self, seconds: u64) -> Span {
        let longest = (seconds * 1000) >> self.below(6);
        Span(1 + self.below(longest))
    }

    /// A word that occurs nowhere else, by which a text is followed into a transcript.
    pub fn mark(&mut self) -> String {
        self.marks += 1;
        format!("«{}»", self.marks)
    }
}
