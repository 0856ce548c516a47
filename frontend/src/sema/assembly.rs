//! GNU's `asm` statement, which becomes a call as [`INLINE_ASSEMBLY`] describes.
//!
//! ```c
//! asm("addl %1, %0" : "+r"(sum) : "r"(n));
//! // int *p = &sum, t = *p;  ASM["=r,r,0", "addl $1, $0"](&t, t, n, t);  *p = t;
//! ```

use std::os::unix::ffi::OsStrExt;

use ferry_diagnostics::Span;

use super::conversion::{address_of, convert, is_lvalue};
use super::{Checked, Sema};
use crate::ast::*;
use crate::syntax::{AssemblyOperand, Literal};

/// Any statement may change the flags, as in GCC for x86.
const ALWAYS_CLOBBERED: &str = "~{dirflag},~{fpsr},~{flags}";

/// The registers that a clobber may name, without `%`, the width's prefix or a number.
#[rustfmt::skip]
const CLOBBERS: &[&str] = &[
    "ax", "bx", "cx", "dx", "si", "di", "bp", "sp", "al", "bl", "cl", "dl", "r", "mm", "xmm", "ymm", "zmm", "st", "k",
    "cc", "memory", "flags", "fpsr", "dirflag",
];

/// Where an operand goes. Of the places that its constraint allows, ferry takes one.
enum Location {
    /// With LLVM's constraint.
    Register(String),
    Memory,
    Immediate(char),
}

fn location(constraint: &str, is_constant: bool) -> Option<Location> {
    let constraint = constraint.split(',').next()?.trim_start_matches(['=', '+', '&', '%']);
    if constraint.starts_with("@cc") {
        return Some(Location::Register(format!("{{{constraint}}}")));
    }
    if constraint.parse::<u8>().is_ok() {
        return Some(Location::Register(constraint.into()));
    }
    let register = constraint.chars().find_map(|letter| match letter {
        'a' | 'b' | 'c' | 'd' => Some(format!("{{{letter}x}}")),
        'S' => Some("{si}".into()),
        'D' => Some("{di}".into()),
        'g' | 'X' | 'p' => Some("r".into()),
        'r' | 'q' | 'Q' | 'R' | 'x' | 'v' => Some(letter.into()),
        _ => None,
    });
    let immediate = constraint.chars().find(|letter| "inIJKLMNeZ".contains(*letter));
    match (register, immediate) {
        _ if constraint.contains('Y') => None,
        (_, Some(letter @ ('i' | 'n'))) if is_constant => Some(Location::Immediate(letter)),
        (Some(register), _) => Some(Location::Register(register)),
        (None, _) if constraint.contains(['m', 'o', 'V']) => Some(Location::Memory),
        (None, letter) => letter.filter(|_| is_constant).map(Location::Immediate),
    }
}

/// The text in LLVM's form, or `None` if it refers to an operand that is not among `names`.
fn template(mut text: &str, names: &[Option<Name>]) -> Option<String> {
    let mut result = String::new();
    while let Some(at) = text.find(['%', '$', '{', '|', '}']) {
        result += &text[..at];
        let special = &text[at..=at];
        text = &text[at + 1..];
        match (special, text.chars().next()) {
            ("$", _) => result += "$$",
            ("{", _) => result += "$(",
            ("|", _) => result += "$|",
            ("}", _) => result += "$)",
            (_, Some(escaped @ ('%' | '{' | '|' | '}' | '='))) => {
                result += if escaped == '=' { "${:uid}" } else { &text[..1] };
                text = &text[1..];
            }
            (_, first) => {
                let modifier = first.filter(char::is_ascii_alphabetic);
                text = &text[usize::from(modifier.is_some())..];
                let number;
                (number, text) = match text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                    Some((name, rest)) => (names.iter().position(|it| it.as_deref() == Some(name))?, rest),
                    None => {
                        let rest = text.trim_start_matches(|it: char| it.is_ascii_digit());
                        (text[..text.len() - rest.len()].parse().ok().filter(|it| *it < names.len())?, rest)
                    }
                };
                result +=
                    &modifier.map_or(format!("${{{number}}}"), |letter| format!("${{{number}:{letter}}}"));
            }
        }
    }
    Some(result + text)
}

/// The parts of the call, as they are found.
#[derive(Default)]
struct Parts {
    before: Vec<Statement>,
    after: Vec<Statement>,
    constraints: Vec<String>,
    arguments: Vec<Expression>,
    /// The old values of the `+` operands, which come after the inputs that the text can name.
    old_values: Vec<(String, Expression)>,
    /// The size of each output, if it is in a register.
    output_sizes: Vec<Option<u64>>,
}

impl Sema<'_> {
    pub(super) fn assembly(
        &mut self,
        text: &[Literal],
        sections: &[Vec<AssemblyOperand>],
        span: Span,
    ) -> Checked<StatementKind> {
        self.unit.is_tuned_for_gcc = true;
        let [outputs, inputs, clobbers] =
            [0, 1, 2].map(|index| sections.get(index).map_or(&[][..], Vec::as_slice));
        if sections.len() > 3 || clobbers.iter().any(|it| it.value.is_some()) {
            return self.error(
                "syntax",
                span,
                "`asm` takes outputs, inputs, and then only the names of what it clobbers",
            );
        }
        let names =
            Vec::from_iter(outputs.iter().chain(inputs).map(|it| it.name.as_ref().map(|it| it.name.clone())));
        let mut parts = Parts::default();
        outputs.iter().try_for_each(|output| self.assembly_output(output, &mut parts))?;
        inputs.iter().try_for_each(|input| self.assembly_input(input, &names, &mut parts))?;
        let Parts { before: mut statements, after, mut constraints, mut arguments, old_values, .. } = parts;
        for (constraint, value) in old_values {
            constraints.push(constraint);
            arguments.push(value);
        }
        for AssemblyOperand { constraint, .. } in clobbers {
            let name = self.text_of(constraint)?.replace('%', "");
            let stem = name.split(|it: char| !it.is_ascii_alphabetic()).next().unwrap_or_default();
            let is_known = |stem| CLOBBERS.contains(&stem);
            if name.contains([',', '}', '\n'])
                || !is_known(stem) && !stem.strip_prefix(['r', 'e']).is_some_and(is_known)
            {
                return self.refuse(constraint[0].span, format!("the clobber `{name}`"));
            }
            constraints.push(format!("~{{{name}}}"));
        }
        constraints.push(ALWAYS_CLOBBERED.into());

        let text = self.text_of(text)?;
        let Some(text) =
            (if sections.is_empty() { Some(text.replace('$', "$$")) } else { template(&text, &names) })
        else {
            return self.error(
                "invalid-operand",
                span,
                "a `%` in this text names no operand; write `%%` for a register",
            );
        };
        // The assembler's errors take their place from this marker.
        let file = self.sources.file(span.file).path.as_os_str().as_bytes();
        let file = String::from_utf8_lossy(file).replace(['"', '\\', '\n', '$'], "_");
        let marker = format!("# {} \"{file}\"", self.sources.line(span));
        let symbol = format!("{INLINE_ASSEMBLY}{}\n{marker}\n{text}", constraints.join(","));

        let ty = self.function_type(
            Type::VOID,
            Some(arguments.iter().map(|it| it.ty.clone()).collect()),
            false,
            span,
        )?;
        let function = self.unit.functions.push(Function {
            name: "asm".into(),
            symbol: symbol.into(),
            span,
            ty: ty.clone(),
            linkage: Linkage::External,
            attributes: FunctionAttributes::default(),
            declare_target: None,
            definition: None,
        });
        let callee = Box::new(address_of(
            Expression { kind: ExpressionKind::Function(function), ty: ty.clone(), span },
            ty,
        ));
        let call = Expression { kind: ExpressionKind::Call { callee, arguments }, ty: Type::VOID, span };
        statements.push(Statement { kind: StatementKind::Expression(call), span });
        statements.extend(after);
        Ok(StatementKind::Block(statements))
    }

    fn assembly_operand<'o>(
        &mut self,
        operand: &'o AssemblyOperand,
    ) -> Checked<(String, &'o crate::syntax::Expression)> {
        match &operand.value {
            Some(value) => Ok((self.text_of(&operand.constraint)?, value)),
            None => self.error(
                "syntax",
                operand.constraint[0].span,
                "this constraint needs an operand in parentheses",
            ),
        }
    }

    fn refuse_operand<T>(&mut self, constraint: &str, operand: &Expression) -> Checked<T> {
        self.refuse(operand.span, format!("the constraint `{constraint}` for this operand of `asm`"))
    }

    /// The type that holds an operand in a register, if one can.
    fn register_type(&self, ty: &Type) -> Option<Type> {
        let fits = (ty.is_real() || ty.is_pointer()) && self.unit.types.size_of(ty) <= Some(8);
        fits.then(|| {
            if ty.as_integer() == Some(Integer::Bool) {
                Integer::UnsignedChar.into()
            } else {
                ty.unqualified()
            }
        })
    }

    fn assembly_output(&mut self, operand: &AssemblyOperand, parts: &mut Parts) -> Checked<()> {
        let (constraint, object) = self.assembly_operand(operand)?;
        let location = location(&constraint, false);
        let object = if matches!(location, Some(Location::Memory)) {
            self.expression(object)?
        } else {
            self.modifiable(object)?
        };
        let (span, is_read, ty) = (object.span, constraint.starts_with('+'), self.register_type(&object.ty));
        if !is_read && !constraint.starts_with('=') {
            return self.error("invalid-operand", span, "the constraint of an output starts with `=` or `+`");
        }
        let address = self.take_address(object.clone(), span)?;
        let address = self.reusable(address, &mut parts.before);
        let (register, ty) = match (location, ty) {
            (Some(Location::Register(register)), Some(ty)) if register.parse::<u8>().is_err() => {
                (register, ty)
            }
            (Some(Location::Memory), _) => {
                parts.constraints.push("=*m".into());
                parts.old_values.extend(is_read.then(|| ("*m".into(), address.clone())));
                parts.arguments.push(address);
                parts.output_sizes.push(None);
                return Ok(());
            }
            _ => return self.refuse_operand(&constraint, &object),
        };
        let target = self.dereference(address, span)?;
        let start =
            if is_read { self.read(target.clone())? } else { Expression::integer(0, Integer::Int, span) };
        let (variable, declaration) = self.temporary("output", convert(start, &ty));
        let value = self.load(variable, span);
        parts.before.push(declaration);
        parts.old_values.extend(is_read.then(|| (parts.constraints.len().to_string(), value.clone())));
        parts.constraints.push(format!("={}{register}", if constraint.contains('&') { "&" } else { "" }));
        parts.output_sizes.push(self.unit.types.size_of(&ty));
        parts.arguments.extend([address_of(self.variable(variable, span), ty), value.clone()]);
        let ty = target.ty.unqualified();
        let kind = ExpressionKind::Assign { target: Box::new(target), value: Box::new(convert(value, &ty)) };
        parts.after.push(Statement { kind: StatementKind::Expression(Expression { kind, ty, span }), span });
        Ok(())
    }

    fn assembly_input(
        &mut self,
        operand: &AssemblyOperand,
        names: &[Option<Name>],
        parts: &mut Parts,
    ) -> Checked<()> {
        let (mut constraint, object) = self.assembly_operand(operand)?;
        let is_named =
            |name: &Option<Name>| name.as_ref().is_some_and(|name| constraint == format!("[{name}]"));
        if let Some(output) = names.iter().position(is_named) {
            constraint = output.to_string();
        }
        let object = self.expression(object)?;
        let (span, value) = (object.span, self.read(object.clone())?);
        let constant = self.evaluate_integer(&value, true).zip(value.ty.as_integer());
        let (constraint, argument) =
            match (location(&constraint, constant.is_some()), self.register_type(&value.ty), constant) {
                (Some(Location::Immediate(letter)), _, Some((number, ty))) => {
                    (letter.into(), Expression::integer(number, ty, span))
                }
                (Some(Location::Memory), ..) if is_lvalue(&object) => {
                    ("*m".into(), self.take_address(object, span)?)
                }
                (Some(Location::Register(register)), Some(ty), _) => {
                    let ty = match register.parse::<usize>().map(|output| parts.output_sizes.get(output)) {
                        Err(_) => ty,
                        // LLVM ties only operands of one size.
                        Ok(Some(size)) if *size == self.unit.types.size_of(&ty) => ty,
                        Ok(Some(&Some(size)))
                            if ty.is_integer() && Some(size) > self.unit.types.size_of(&ty) =>
                        {
                            super::types::integer_of_size(size as u8, true).into()
                        }
                        Ok(_) => return self.refuse_operand(&constraint, &object),
                    };
                    (register, convert(value, &ty))
                }
                _ => return self.refuse_operand(&constraint, &object),
            };
        parts.constraints.push(constraint);
        parts.arguments.push(argument);
        Ok(())
    }
}
