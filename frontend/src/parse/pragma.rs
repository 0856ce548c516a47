//! Decides what each pragma is, and obeys those that are not OpenMP's.

use ferry_diagnostics::{Diagnostic, Span};

use super::directive::longest_directive;
use super::stream::{Stream, parenthesized};
use crate::suggest::closest;
use crate::syntax::{Identifier, WeakPragma};
use crate::token::{Token, TokenKind};

impl<'t> Stream<'t> {
    pub fn pragma(&mut self, start: &'t Token, line: &'t [Token]) {
        let [first, rest @ ..] = line else { return };
        let span = start.span.to(rest.last().unwrap_or(first).span);
        match &*first.show() {
            "omp" => self.directive(start, span, rest),
            "pack" => self.pack(span, rest),
            "weak" => self.weak(span, rest),
            name @ ("redefine_extname" | "scalar_storage_order") => {
                self.refuse(span, format!("`#pragma {name}`"));
            }
            _ if self.option_pragma(span, line) => {}
            name => {
                let help = if longest_directive(line).is_some() && name != "unroll" {
                    format!("did you mean `#pragma omp {name}`?")
                } else if name.eq_ignore_ascii_case("openmp") || closest(name, ["omp"]).is_some() {
                    "did you mean `#pragma omp`?".to_owned()
                } else if name == "acc" {
                    "ferry compiles OpenMP, not OpenACC".to_owned()
                } else {
                    return;
                };
                let message = format!("`#pragma {name}` is ignored");
                self.diagnostics
                    .push(Diagnostic::warning("unknown-pragma", first.span, message).with_help(help));
            }
        }
    }

    fn weak(&mut self, span: Span, tokens: &[Token]) {
        let is_name = |token: &Token| token.kind == TokenKind::Identifier;
        let (name, target) = match tokens {
            [name] if is_name(name) => (name, None),
            [name, equals, target] if is_name(name) && equals.is("=") && is_name(target) => {
                (name, Some(target))
            }
            _ => return self.refuse(span, "this form of `#pragma weak`"),
        };
        let identifier = |token: &Token| Identifier { name: token.show().into(), span: token.span };
        self.weak_pragmas.push(WeakPragma { name: identifier(name), target: target.map(identifier), span });
    }

    fn pack(&mut self, span: Span, tokens: &[Token]) {
        let inside = parenthesized(tokens).map_or(tokens, |(inside, _)| inside);
        let words: Vec<_> = inside.iter().filter(|it| !it.is(",")).map(Token::show).collect();
        let current = self.packs.last().and_then(|(_, limit)| *limit);
        let limit = match words.iter().map(|word| &**word).collect::<Vec<_>>()[..] {
            [] | ["0"] => None,
            ["push"] => return self.pushed_packs.push(current),
            ["pop"] => self.pushed_packs.pop().unwrap_or(current),
            [ref push @ .., limit @ ("1" | "2" | "4" | "8" | "16")] if matches!(push, [] | ["push"]) => {
                self.pushed_packs.extend(push.first().map(|_| current));
                limit.parse().ok()
            }
            _ => return self.refuse(span, "this form of `#pragma pack`"),
        };
        self.packs.push((self.items.len(), limit));
    }
}
