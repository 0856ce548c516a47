//! Makes a random OpenMP program whose output depends neither on timing nor on the number of threads.
//!
//! Two rules see to that. A [`Scope`] says what the code at each point may do to each object, whichever
//! pointer it goes through, and each construct hands out rights that cannot race. And code that several
//! threads or teams all run computes the same in each, so its private variables never differ.

mod clauses;
mod data;
mod doacross;
mod functions;
mod globals;
mod kernels;
mod loops;
mod maps;
mod pointers;
mod regions;
mod scope;
mod statements;
mod tasks;

use std::ops::RangeInclusive;

use functions::Function;
use scope::{Scope, Type};

pub fn program(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let usual_type = Type::ALL[random.usize(..Type::ALL.len())];
    let parameter_length = [1, 1, 3, 8][random.usize(..4)];
    let avoids_pointers = random.bool();
    let mut generator = Generator {
        random,
        usual_type,
        parameter_length,
        avoids_pointers,
        functions: Vec::new(),
        start_of_main: String::new(),
        names: 0,
        fuel: 0,
        work: 0,
    };
    let functions: String = (0..generator.number(0..=3)).map(|_| generator.function()).collect();
    let main = generator.main();
    include_str!("prelude.h").to_owned() + &indent(&(functions + &main))
}

struct Generator {
    random: fastrand::Rng,
    /// That of most variables and of all parameters, so that a pointer has several possible targets.
    usual_type: Type,
    parameter_length: usize,
    /// Pointers make the analysis cautious, and its extra barriers would hide a missing one.
    avoids_pointers: bool,
    functions: Vec<Function>,
    start_of_main: String,
    names: usize,
    /// How many more compound statements the current function or kernel may have.
    fuel: usize,
    /// About how many statements the current function executes.
    work: usize,
}

impl Generator {
    fn number(&mut self, range: RangeInclusive<usize>) -> usize {
        self.random.usize(range)
    }

    fn one_in(&mut self, cases: usize) -> bool {
        self.random.usize(..cases) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    /// Favours the later choices, which are the variables of the inner scopes.
    fn pick_recent<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        let last = choices.len().checked_sub(1)?;
        Some(choices[self.number(0..=last).max(self.number(0..=last))].clone())
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// A name that a `default` clause will have to account for.
    fn variable_name(&mut self, scope: &mut Scope, prefix: &str) -> String {
        let name = self.name(prefix);
        scope.names.push(name.clone());
        name
    }
}

fn indent(text: &str) -> String {
    let mut depth = 0;
    let indented = text.lines().map(|line| {
        depth -= usize::from(line.starts_with('}'));
        let margin = if line.starts_with('#') { 0 } else { 2 * depth };
        depth += usize::from(line.ends_with('{'));
        format!("{:margin$}{line}\n", "")
    });
    indented.collect()
}
