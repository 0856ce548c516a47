//! Folds a sequence into loops as it grows, in bounded memory.
//!
//! After each step the end of the sequence is compared with what comes just before it. Two equal
//! stretches become a loop, and a stretch that equals the body of the loop before it joins that loop.
//! Inner loops are equal whatever their counts, so a solver that needs more rounds in some time steps
//! than in others still folds.

use std::fmt::{self, Display};

/// The most steps that a loop's body may show.
const LONGEST_BODY: usize = 256;
const STEPS_ON_A_LINE: usize = 12;

/// A run of a construct that the trace has shown before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Step {
    pub number: u64,
    /// Its sizes or counts were not those shown.
    pub varies: bool,
}

enum Node {
    Step(Step),
    Loop { body: Vec<Node>, least: u64, most: u64 },
}

#[derive(Default)]
pub struct Repeats {
    nodes: Vec<Node>,
}

impl Repeats {
    pub fn push(&mut self, step: Step) {
        // While an inner loop may go on, the stretch that it ends is not complete.
        while self.nodes.last().is_some_and(|last| last.first() != step.number) && self.fold(LONGEST_BODY) {}
        self.nodes.push(Node::Step(step));
        self.fold(1);
    }

    /// Takes the steps that are too old to become part of any loop, once there are many.
    pub fn take_oldest(&mut self) -> Option<Self> {
        (self.nodes.len() > 3 * LONGEST_BODY)
            .then(|| Self { nodes: self.nodes.drain(..LONGEST_BODY).collect() })
    }

    pub fn take_all(&mut self) -> Self {
        while self.fold(LONGEST_BODY) {}
        std::mem::take(self)
    }

    /// Makes or extends one loop at the end, with a body of at most `longest` nodes, if it can.
    fn fold(&mut self, longest: usize) -> bool {
        let count = self.nodes.len();
        for length in 1..=longest.min(count.saturating_sub(1)) {
            let (before, last) = self.nodes.split_at_mut(count - length);
            if let Some(Node::Loop { body, least, most }) = before.last_mut()
                && are_alike(body, last)
            {
                merge(body, last);
                (*least, *most) = (*least + 1, *most + 1);
                self.nodes.truncate(count - length);
                return true;
            }
            if let Some(start) = count.checked_sub(2 * length)
                && are_alike(&before[start..], last)
                && steps_in(last) <= LONGEST_BODY
            {
                merge(&mut before[start..], last);
                self.nodes.truncate(count - length);
                let body = self.nodes.split_off(start);
                self.nodes.push(Node::Loop { body, least: 2, most: 2 });
                return true;
            }
        }
        false
    }
}

impl Node {
    fn first(&self) -> u64 {
        match self {
            Self::Step(step) => step.number,
            Self::Loop { body, .. } => body[0].first(),
        }
    }

    fn varies(&self) -> bool {
        match self {
            Self::Step(step) => step.varies,
            Self::Loop { body, .. } => body.iter().any(Self::varies),
        }
    }
}

fn steps_in(nodes: &[Node]) -> usize {
    let steps = |node: &Node| if let Node::Loop { body, .. } = node { steps_in(body) } else { 1 };
    nodes.iter().map(steps).sum()
}

fn are_alike(these: &[Node], those: &[Node]) -> bool {
    these.len() == those.len()
        && these.iter().zip(those).all(|pair| match pair {
            (Node::Step(this), Node::Step(that)) => this.number == that.number,
            (Node::Loop { body: this, .. }, Node::Loop { body: that, .. }) => are_alike(this, that),
            _ => false,
        })
}

/// Makes `these` stand for `those` as well.
fn merge(these: &mut [Node], those: &[Node]) {
    for pair in these.iter_mut().zip(those) {
        match pair {
            (Node::Step(this), Node::Step(that)) => this.varies |= that.varies,
            (Node::Loop { body, least, most }, Node::Loop { body: other, least: low, most: high }) => {
                (*least, *most) = (*low.min(least), *high.max(most));
                merge(body, other);
            }
            _ => unreachable!("only stretches that are alike are merged"),
        }
    }
}

impl Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (body, least, most) = match self {
            Self::Step(Step { number, varies }) => {
                return write!(f, "[{number}]{}", if *varies { "~" } else { "" });
            }
            Self::Loop { body, least, most } => (body, least, most),
        };
        if let [only @ Self::Step(_)] = &body[..] {
            only.fmt(f)?;
        } else {
            write!(f, "({})", Sequence(body))?;
        }
        if least == most { write!(f, " × {most}") } else { write!(f, " × {least} to {most}") }
    }
}

struct Sequence<'a>(&'a [Node]);

impl Display for Sequence<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let separators = std::iter::once("").chain(std::iter::repeat(", "));
        separators.zip(self.0).try_for_each(|(separator, node)| write!(f, "{separator}{node}"))
    }
}

/// Whole lines of the trace. It allocates nothing.
impl Display for Repeats {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut rest = &self.nodes[..];
        while !rest.is_empty() {
            let fitting = (2..=rest.len()).take_while(|count| steps_in(&rest[..*count]) <= STEPS_ON_A_LINE);
            let line;
            (line, rest) = rest.split_at(fitting.last().unwrap_or(1));
            let key = if line.iter().any(Node::varies) { " (~: with other sizes or counts)" } else { "" };
            writeln!(f, "ferry: repeated: {}{key}", Sequence(line))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(number: u64) -> Step {
        Step { number, varies: false }
    }

    /// Each digit is a step.
    fn folded(digits: &str) -> String {
        let mut repeats = Repeats::default();
        digits.bytes().for_each(|digit| repeats.push(step((digit - b'0').into())));
        repeats.take_all().to_string().replace("ferry: repeated: ", "").trim_end().into()
    }

    #[test]
    fn loops_of_one_and_of_several_steps_fold() {
        assert_eq!(folded("123"), "[1], [2], [3]");
        assert_eq!(folded(&"1".repeat(100)), "[1] × 100");
        assert_eq!(folded(&format!("4{}12", "123".repeat(50))), "[4], ([1], [2], [3]) × 50, [1], [2]");
    }

    #[test]
    fn nested_loops_fold() {
        assert_eq!(folded(&"2111".repeat(9)), "([2], [1] × 3) × 9");
        assert_eq!(folded(&"1212123".repeat(9)), "(([1], [2]) × 3, [3]) × 9");
        assert_eq!(folded(&"3121212".repeat(9)), "([3], ([1], [2]) × 3) × 9");
        assert_eq!(folded(&format!("{}3", "11112".repeat(5)).repeat(6)), "(([1] × 4, [2]) × 5, [3]) × 6");
    }

    #[test]
    fn an_inner_loop_may_vary_in_length() {
        let triangle: String = (2..=40).map(|rounds| "12".repeat(rounds) + "3").collect();
        assert_eq!(folded(&triangle), "(([1], [2]) × 2 to 40, [3]) × 39");
    }

    /// The least and the most times that the nodes say `number` ran.
    fn bounds(nodes: &[Node], number: u64) -> (u64, u64) {
        let of = |node: &Node| match node {
            Node::Step(step) => (u64::from(step.number == number), u64::from(step.number == number)),
            Node::Loop { body, least, most } => {
                let (low, high) = bounds(body, number);
                (low * least, high * most)
            }
        };
        nodes.iter().map(of).fold((0, 0), |sum, part| (sum.0 + part.0, sum.1 + part.1))
    }

    #[test]
    fn a_sequence_without_a_pattern_loses_nothing_and_takes_bounded_memory() {
        let (mut random, mut repeats) = (fastrand::Rng::with_seed(1), Repeats::default());
        let (mut taken, mut zeros) = (Vec::new(), 0);
        for _ in 0..20_000 {
            let number = random.u64(0..4);
            zeros += u64::from(number == 0);
            repeats.push(step(number));
            taken.extend(repeats.take_oldest().into_iter().flat_map(|oldest| oldest.nodes));
            assert!(repeats.nodes.len() <= 3 * LONGEST_BODY);
        }
        taken.extend(repeats.take_all().nodes);
        let (least, most) = bounds(&taken, 0);
        assert!((least..=most).contains(&zeros) && most - least < zeros / 10, "{least} {zeros} {most}");
    }
}
