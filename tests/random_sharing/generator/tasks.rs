//! Explicit tasks. The code that starts them waits for them, so that they end where a region would.

use super::Generator;
use super::clauses::{Directive, Estate, Role};
use super::scope::{Access, Accumulator, Guard, Scope};

impl Generator {
    pub fn tasks(&mut self, scope: &mut Scope) -> String {
        let output = self.provide_output(scope);
        // Another thread may run a task, and must not update this thread's copy of a reduction variable.
        let mut outer = scope.clone();
        for object in &mut outer.objects {
            if let Access::Accumulate(Accumulator { guard: Guard::Reduction(_), .. }) = object.access {
                object.access = Access::None;
            }
        }
        let tasks = self.pick(&[Self::taskloop, Self::pair_of_tasks, Self::reducing_tasks]);
        output + &tasks(self, &outer)
    }

    fn reducing_tasks(&mut self, outer: &Scope) -> String {
        let (writable, mut group) = (outer.owned(), Directive::default());
        let estate = Estate { writable: &writable, is_fork: true, replication: outer.replication };
        let mut scope = Scope { is_roomy: false, ..outer.inside_construct() };
        self.grant(&mut scope, &mut group, &estate, &[Role::Reduction]);
        let prefixed = |prefix: &str| {
            Vec::from_iter(
                group.sharing.iter().map(|(clause, item)| (format!("{prefix}{clause}"), item.clone())),
            )
        };
        let task = Directive { sharing: prefixed("in_"), ..Directive::default() };
        group.sharing = prefixed("task_");
        let tasks = ["7", "8"]
            .map(|start| task.around("task", &format!("{{\n{}}}\n", self.task(scope.clone(), start))));
        group.around("taskgroup", &format!("{{\n{}}}\n", tasks.concat()))
    }

    fn taskloop(&mut self, outer: &Scope) -> String {
        let (writable, mut directive) = (outer.owned(), Directive::default());
        let estate = Estate { writable: &writable, is_fork: true, replication: outer.replication };
        let name = self.pick(&["taskloop", "taskloop simd"]);
        let body = self.divided_loop(outer, name, &estate, &mut directive);
        directive.others += self.pick(&["", "", " grainsize(2)", " num_tasks(3)", " if(0)"]);
        directive.around(name, &body)
    }

    /// They write different objects, or else a dependence orders them.
    fn pair_of_tasks(&mut self, outer: &Scope) -> String {
        let (owned, is_ordered) = (outer.owned(), self.one_in(2));
        let portions = if is_ordered { vec![owned; 2] } else { self.apportion(&owned, 2) };
        let (token, mut text) = (self.name("token"), String::new());
        for own in &portions {
            let (mut scope, mut directive) = (outer.inside_construct(), Directive::default());
            scope.is_roomy = false;
            scope.set(&portions.concat(), Access::None);
            scope.set(own, Access::Write);
            if is_ordered {
                directive.others += &format!(" depend(inout: {token})");
                scope.names.push(token.clone());
            }
            self.add_default(&scope, &mut directive);
            text += &directive.around("task", &format!("{{\n{}}}\n", self.task(scope, "9")));
        }
        let (opening, closing) =
            self.pick(&[("#pragma omp taskgroup\n", ""), ("", "#pragma omp taskwait\n")]);
        format!("{{\nchar {token};\n{opening}{{\n{text}{closing}}}\n}}\n")
    }
}
