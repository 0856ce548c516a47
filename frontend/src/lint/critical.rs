//! A `critical` that guards what several teams share. It excludes only the threads of one team (OpenMP 5.2, 15.2).

use ferry_diagnostics::Diagnostic;

use crate::ast::*;

/// `path` leads to `expression`.
pub fn across_teams(unit: &TranslationUnit, expression: &Expression, path: &[Node]) -> Option<Diagnostic> {
    let target = super::written(expression)?;
    let around = Vec::from_iter(path.iter().filter_map(|node| Some((*node, node.as_construct()?))));
    let (_, critical) = around.iter().rfind(|(_, it)| matches!(it.leaves[0], Leaf::Critical(_)))?;
    let start = around.iter().position(|(_, it)| it.leaves.contains(&Leaf::Teams))?;
    let (node, teams) = around[start];

    // With a second variable, such as a subscript, each team may have a place of its own.
    let mut named = Vec::new();
    Node::visit_paths(&mut vec![Node::Expression(target)], &mut |path| {
        if let Some(Node::Expression(Expression { kind: ExpressionKind::Variable(id), .. })) = path.last() {
            named.push(*id);
        }
    });
    let [variable] = named[..] else { return None };
    let declared = &unit.variables[variable];
    let is_shared = match &declared.storage {
        Storage::Automatic => variable < teams.first_variable,
        Storage::Static(storage) => !storage.is_per_team && !storage.is_thread_local,
    };
    let mut clauses = around[start..].iter().flat_map(|(_, construct)| &construct.clauses);
    let is_exempt = clauses.any(|clause| match &clause.kind {
        ClauseKind::Private(listed) | ClauseKind::Firstprivate(listed) | ClauseKind::Lastprivate(listed) => {
            listed.iter().any(|it| it.variable == variable)
        }
        ClauseKind::Reduction(_, items) => items.iter().any(|it| it.root == variable),
        ClauseKind::UserReduction(_, item) => item.root == variable,
        ClauseKind::Default(_) => true,
        ClauseKind::NumTeams(count) => count.as_integer().is_none_or(|count| count == 1),
        _ => false,
    });
    let asks_for_team =
        |call: &Expression| super::callee(unit, call).is_some_and(|it| &*it.name == "omp_get_team_num");
    if !is_shared || is_exempt || node.find_expression(asks_for_team).is_some() {
        return None;
    }
    let message =
        format!("all teams write `{}`, but `critical` excludes only the threads of one team", declared.name);
    let warning = Diagnostic::warning("critical-across-teams", expression.span, message);
    Some(
        warning
            .with_label(critical.span, "each team has its own lock")
            .with_help("use a `reduction`, or `atomic`"),
    )
}
