//! Checks a board against the answers that one bot was given.

/// Broken promises that no earlier check has found.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Findings {
    pub lost: u64,
    pub doubled: u64,
}

/// A bot numbers its actions from 0, and each places one tile that shows the number.
#[derive(Default)]
pub(super) struct Audit {
    /// For each answered action, whether its tile should be on the board.
    expected: Vec<bool>,
    doubled_so_far: u64,
}

impl Audit {
    pub(super) fn answered(&self) -> usize {
        self.expected.len()
    }

    pub(super) fn handle_answer(&mut self, is_committed: bool) {
        self.expected.push(is_committed);
    }

    /// Takes the numbers of the bot's tiles on a whole board.
    pub(super) fn check(&mut self, tiles: impl Iterator<Item = usize>) -> Findings {
        let mut copies = vec![0_u64; self.expected.len()];
        for number in tiles {
            // A higher number is the draft of an action that has no answer yet.
            if let Some(count) = copies.get_mut(number) {
                *count += 1;
            }
        }

        let mut findings = Findings::default();
        for (is_expected, count) in self.expected.iter_mut().zip(&copies) {
            if *is_expected && *count == 0 {
                findings.lost += 1;
                *is_expected = false;
            }
        }
        let doubled = copies.iter().filter(|count| **count > 1).count() as u64;
        findings.doubled = doubled.saturating_sub(self.doubled_so_far);
        self.doubled_so_far += findings.doubled;
        findings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lost_tile_and_a_doubled_one_are_each_found_once() {
        let mut audit = Audit::default();
        for is_committed in [true, true, false, true] {
            audit.handle_answer(is_committed);
        }
        let board = [0, 3, 3, 4];

        assert_eq!(audit.check(board.into_iter()), Findings { lost: 1, doubled: 1 });
        assert_eq!(audit.check(board.into_iter()), Findings::default());
    }
}
