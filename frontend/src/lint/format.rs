//! Arguments that do not fit a literal format of `printf` (C11 7.21.6.1).

use ferry_diagnostics::Diagnostic;

use crate::ast::*;

/// Each with the position of its format.
const FUNCTIONS: [(&str, usize); 5] =
    [("printf", 0), ("fprintf", 1), ("dprintf", 1), ("sprintf", 1), ("snprintf", 2)];

#[derive(Clone, Copy)]
enum Wanted {
    /// Of this size and either sign.
    Integer(u64),
    Real(Float),
    String,
    Pointer,
}

impl Wanted {
    fn fits(self, ty: &Type) -> bool {
        match self {
            Self::Integer(size) => ty.as_integer().is_some_and(|it| it.size() == size),
            Self::Real(format) => ty.kind == TypeKind::Float(format),
            Self::String => ty
                .pointee()
                .is_some_and(|it| it.is_void() || it.as_integer().is_some_and(|it| it.size() == 1)),
            Self::Pointer => ty.is_pointer(),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Integer(4) => "an `int`",
            Self::Integer(_) => "a 64-bit integer",
            Self::Real(Float::Double) => "a `double`",
            Self::Real(_) => "a `long double`",
            Self::String => "a string",
            Self::Pointer => "a pointer",
        }
    }
}

/// The arguments that a format takes, each with its conversion. `None` if it has one that is not C's own.
fn conversions(mut format: &str) -> Option<Vec<(&str, Wanted)>> {
    let mut wanted = Vec::new();
    while let Some(start) = format.find('%') {
        let after_flags =
            format[start + 1..].trim_start_matches(|it: char| "-+ #'.*".contains(it) || it.is_ascii_digit());
        let after_length = after_flags.trim_start_matches(['h', 'l', 'L', 'j', 'z', 't']);
        let length = &after_flags[..after_flags.len() - after_length.len()];
        let letter = after_length.chars().next().filter(char::is_ascii)?;
        let conversion;
        (conversion, format) = format[start..].split_at(format.len() - start - after_length.len() + 1);
        wanted.extend(conversion.matches('*').map(|_| (conversion, Wanted::Integer(4))));
        let argument = match (letter, length) {
            ('%' | 'm', "") => continue,
            ('d' | 'i' | 'o' | 'u' | 'x' | 'X', "" | "h" | "hh") | ('c', _) => Wanted::Integer(4),
            ('d' | 'i' | 'o' | 'u' | 'x' | 'X', _) => Wanted::Integer(8),
            ('a' | 'A' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G', "" | "l") => Wanted::Real(Float::Double),
            ('a' | 'A' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G', "L") => Wanted::Real(Float::LongDouble),
            ('s', "") => Wanted::String,
            ('s' | 'p' | 'n', _) => Wanted::Pointer,
            _ => return None,
        };
        wanted.push((conversion, argument));
    }
    Some(wanted)
}

pub fn mismatches(unit: &TranslationUnit, call: &Expression) -> Vec<Diagnostic> {
    let Some((format, arguments)) = format_of(unit, call) else { return Vec::new() };
    let Some(wanted) = conversions(&format) else { return Vec::new() };
    let warning = |span, message| Diagnostic::warning("format", span, message);
    let wrong = wanted.iter().zip(arguments).filter(|((_, wanted), argument)| !wanted.fits(&argument.ty));
    let mut warnings = Vec::from_iter(wrong.map(|((conversion, wanted), argument)| {
        warning(
            argument.span,
            format!(
                "`{conversion}` prints {}, but this is `{}`",
                wanted.name(),
                unit.types.spell(&argument.ty)
            ),
        )
    }));
    let missing = wanted.get(arguments.len());
    warnings
        .extend(missing.map(|(conversion, _)| warning(call.span, format!("`{conversion}` has no argument"))));
    let extra = arguments.get(wanted.len());
    warnings
        .extend(extra.map(|it| warning(it.span, "the format has no conversion for this argument".into())));
    warnings
}

/// The literal format of a call, and the arguments after it.
fn format_of<'a>(unit: &TranslationUnit, call: &'a Expression) -> Option<(String, &'a [Expression])> {
    let function = super::callee(unit, call).filter(|it| it.definition.is_none())?;
    let (_, position) = FUNCTIONS.into_iter().find(|(name, _)| *name == &*function.name)?;
    let ExpressionKind::Call { arguments, .. } = &call.kind else { return None };
    let ExpressionKind::AddressOf(literal) = &arguments.get(position)?.without_conversions().kind else {
        return None;
    };
    let ExpressionKind::String(bytes) = &literal.kind else { return None };
    Some((
        String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next()?).into_owned(),
        &arguments[position + 1..],
    ))
}
