//! List items that name storage, with their array sections (3.2.5).

use ferry_diagnostics::{Diagnostic, Span};

use crate::ast::*;
use crate::sema::conversion::{bits_of, convert, is_lvalue};
use crate::sema::{Checked, Sema};
use crate::syntax::{self, Argument, ExpressionKind as Syntax};
use crate::vocabulary::ClauseName;

enum Subscript<'s> {
    Index(&'s syntax::Expression),
    Range {
        start: Option<&'s syntax::Expression>,
        length: Option<&'s syntax::Expression>,
        stride: Option<Expression>,
    },
}

/// The variable through which an object is reached.
fn root_of(object: &Expression) -> Option<VariableId> {
    match object.kind {
        ExpressionKind::Variable(id) => Some(id),
        _ => root_of(object.inner_part()?),
    }
}

fn holds_section(expression: &syntax::Expression) -> bool {
    match &expression.kind {
        Syntax::Section { .. } => true,
        Syntax::Index(inner, _) | Syntax::Member(inner, _) | Syntax::Arrow(inner, _) => holds_section(inner),
        _ => false,
    }
}

impl Sema<'_> {
    pub(super) fn locator(&mut self, argument: &Argument, clause: ClauseName) -> Checked<Locator> {
        self.located(&argument.expression, &argument.text, clause)
    }

    fn located(
        &mut self,
        expression: &syntax::Expression,
        text: &Name,
        clause: ClauseName,
    ) -> Checked<Locator> {
        let span = expression.span;
        let (object, subscripts) = self.split_subscripts(expression, clause)?;
        if holds_section(object) {
            return self.refuse(span, "a member of an array section");
        }
        let mut subscripts = subscripts.into_iter();
        let takes_shape =
            matches!(clause, ClauseName::To | ClauseName::From | ClauseName::Depend | ClauseName::Affinity);
        let (mut base, mut ty, mut sections) = match &object.kind {
            Syntax::Shaped(shape, pointer) if takes_shape => {
                self.shaped(shape, pointer, &mut subscripts, text)?
            }
            _ => self.expression(object).map(|base| (base.clone(), base.ty, Vec::new()))?,
        };
        let mut has_range = !sections.is_empty();
        for subscript in subscripts {
            if ty.is_pointer() && !sections.is_empty() {
                if has_range {
                    let error = Diagnostic::error(
                        "invalid-section",
                        span,
                        format!("`{text}` goes through many pointers, so it is not contiguous"),
                    );
                    return self.report(
                        error.with_help("name each row by itself, or keep all rows in one allocation"),
                    );
                }
                for section in std::mem::take(&mut sections) {
                    base = self.read(base).and_then(|array| self.element(array, section.start, span))?;
                }
            }
            let (element, length) = match &ty.kind {
                TypeKind::Array(element, length) => (Type::clone(element), *length),
                TypeKind::Pointer(element) => (Type::clone(element), Length::Unknown),
                _ => {
                    return self.error(
                        "invalid-section",
                        span,
                        format!("`{text}` subscripts {}, which is no array or pointer", self.quote(&ty)),
                    );
                }
            };
            self.require_complete(&element, span, format_args!("an element of `{text}`"))?;
            has_range |= matches!(subscript, Subscript::Range { .. });
            let extent = match length {
                Length::Fixed(all) => Some(Expression::integer(all.into(), Integer::Long, span)),
                Length::Variable(all) => Some(convert(self.load(all, span), &Type::LONG)),
                Length::Unknown => None,
            };
            let section = self.section(subscript, extent, text, span)?;
            self.check_contiguous(&sections, &section, length, clause, text, span)?;
            sections.push(section);
            ty = element;
        }
        if bits_of(&base).is_some() {
            return self.error(
                "invalid-list-item",
                span,
                format!("`{text}` is a bit-field, which has no address"),
            );
        }
        match root_of(&base) {
            Some(root) if is_lvalue(&base) => Ok(Locator {
                root,
                base,
                sections,
                text: text.clone(),
                span,
                mapper: None,
                is_recursive: false,
                iterators: Vec::new(),
            }),
            _ if is_lvalue(&base) && base.ty.as_function().is_none() || !sections.is_empty() => {
                self.refuse(span, "a list item that does not start from a variable")
            }
            _ => {
                self.error("invalid-list-item", span, format!("`{text}` is not a variable or a part of one"))
            }
        }
    }

    /// `([n][m])p` (3.2.4), with as many of the subscripts as it has dimensions. Gives the pointer, the type of what it points
    /// to, and a section for each dimension.
    fn shaped<'s>(
        &mut self,
        shape: &[syntax::Expression],
        pointer: &syntax::Expression,
        subscripts: &mut impl Iterator<Item = Subscript<'s>>,
        text: &str,
    ) -> Checked<(Expression, Type, Vec<Section>)> {
        let (base, span) = (self.expression(pointer)?, pointer.span);
        let (TypeKind::Pointer(element) | TypeKind::Array(element, _)) = &base.ty.kind else {
            return self.wrong_type(&base, "what is given a shape", "a pointer");
        };
        let element = Type::clone(element);
        self.require_complete(&element, span, format_args!("an element of `{text}`"))?;
        let lengths = self.each(shape, |sema, it| sema.at_least(it, 1, "a length in a shape"))?;
        let mut sections = Vec::new();
        for (index, length) in lengths.iter().enumerate() {
            let whole = Subscript::Range { start: None, length: None, stride: None };
            let section =
                self.section(subscripts.next().unwrap_or(whole), Some(length.clone()), text, span)?;
            let mut inner = lengths[index + 1..].iter().cloned();
            let product =
                |row| inner.try_fold(row, |row, it| self.arithmetic(BinaryOperator::Multiply, row, it, span));
            let row =
                (index + 1 < lengths.len()).then(|| Expression::integer(1, Integer::Long, span)).map(product);
            sections.push(Section { row: row.transpose()?, ..section });
        }
        Ok((base, element, sections))
    }

    /// OpenMP 6.0's `p[:]`, where `p` is a pointer. It stands for what is present already, as `p[:0]` does.
    pub(super) fn assumed_size_item(&mut self, argument: &Argument) -> Checked<Option<Locator>> {
        let Syntax::Section { array, start: None, length: None, stride: None } = &argument.expression.kind
        else {
            return Ok(None);
        };
        let whole = self.located(array, &argument.text, ClauseName::Map)?;
        if !whole.sections.is_empty() || !whole.base.ty.pointee().is_some_and(|it| self.is_complete(it)) {
            return Ok(None);
        }
        let span = argument.expression.span;
        let zero = Expression::integer(0, Integer::Long, span);
        let sections = vec![Section { start: zero.clone(), length: zero, stride: None, row: None }];
        Ok(whole.base.ty.is_pointer().then_some(Locator { sections, span, ..whole }))
    }

    /// What is subscripted, and the subscripts from left to right.
    fn split_subscripts<'s>(
        &mut self,
        mut item: &'s syntax::Expression,
        clause: ClauseName,
    ) -> Checked<(&'s syntax::Expression, Vec<Subscript<'s>>)> {
        let mut subscripts = Vec::new();
        loop {
            let (array, subscript) = match &item.kind {
                Syntax::Index(array, index) => (array, Subscript::Index(index)),
                Syntax::Section { array, start, length, stride } => {
                    let stride = stride.as_ref().map(|it| self.at_least(it, 1, "a stride")).transpose()?;
                    let stride = stride.filter(|it| it.as_integer() != Some(1));
                    if let Some(stride) =
                        stride.as_ref().filter(|_| !matches!(clause, ClauseName::To | ClauseName::From))
                    {
                        return self
                            .refuse(stride.span, format!("an array section with a stride in `{clause}`"));
                    }
                    (array, Subscript::Range { start: start.as_ref(), length: length.as_ref(), stride })
                }
                _ => break,
            };
            subscripts.push(subscript);
            item = array;
        }
        subscripts.reverse();
        Ok((item, subscripts))
    }

    fn section(
        &mut self,
        subscript: Subscript,
        extent: Option<Expression>,
        text: &str,
        span: Span,
    ) -> Checked<Section> {
        let long = |value| Expression::integer(value, Integer::Long, span);
        // Through a pointer, a section may start before the element that it points to.
        let least = if extent.is_none() { i128::MIN } else { 0 };
        let fixed_extent = extent.as_ref().and_then(Expression::as_integer);
        let (start, length, stride) = match subscript {
            Subscript::Index(index) => (self.at_least(index, least, "a subscript")?, Some(long(1)), None),
            Subscript::Range { start, length, stride } => (
                start.map_or(Ok(long(0)), |start| self.at_least(start, least, "the start of a section"))?,
                length.map(|length| self.at_least(length, 0, "the length of a section")).transpose()?,
                stride,
            ),
        };
        let is_open = length.is_none();
        let mut length = match (length, extent) {
            (Some(length), _) => length,
            (None, Some(all)) => self.arithmetic(BinaryOperator::Subtract, all, start.clone(), span)?,
            (None, None) => {
                return self.error(
                    "invalid-section",
                    span,
                    format!("`{text}` needs a length, since its type does not give one"),
                );
            }
        };
        if let Some(stride) = stride.as_ref().filter(|_| is_open) {
            let spare = self.arithmetic(BinaryOperator::Subtract, stride.clone(), long(1), span)?;
            let rounded = self.arithmetic(BinaryOperator::Add, length, spare, span)?;
            length = self.arithmetic(BinaryOperator::Divide, rounded, stride.clone(), span)?;
        }
        let step = stride.as_ref().and_then(Expression::as_integer).unwrap_or(1);
        if let Some(all @ 1..) = fixed_extent
            && start.as_integer().unwrap_or(0) + ((length.as_integer().unwrap_or(0) - 1) * step + 1).max(0)
                > all
        {
            let error = Diagnostic::error(
                "invalid-section",
                span,
                format!("`{text}` runs past the end of an array of {all} elements"),
            );
            return self.report(error.with_help("a section is `[start:length]`, not `[start:end]`"));
        }
        Ok(Section { start, length, stride, row: None })
    }

    /// Once one dimension takes several elements, each later one must be whole, except in `target update`.
    fn check_contiguous(
        &mut self,
        outer: &[Section],
        section: &Section,
        extent: Length,
        clause: ClauseName,
        text: &str,
        span: Span,
    ) -> Checked<()> {
        let is_short = matches!((extent, section.length.as_integer()), (Length::Fixed(all), Some(length)) if length < all.into());
        let is_partial = is_short || section.start.as_integer().is_some_and(|start| start != 0);
        if !is_partial || !outer.iter().any(|it| it.length.as_integer().is_some_and(|length| length > 1)) {
            return Ok(());
        }
        match clause {
            ClauseName::To | ClauseName::From => Ok(()),
            ClauseName::Map | ClauseName::Reduction => self.error(
                "invalid-section",
                span,
                format!("`{text}` takes a part of each row, so it is not contiguous"),
            ),
            _ => self.refuse(span, format!("a section that is not contiguous in `{clause}`")),
        }
    }
}
