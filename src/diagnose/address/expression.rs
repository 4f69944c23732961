//! How an offset was computed, with the values that one thread had.

use super::base::Origin;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expression {
    Number(i128, Origin),
    Sum(Vec<Expression>),
    Product(Box<[Expression; 2]>),
    /// Only 32 bits of the inner value were kept.
    Narrowed {
        signed: bool,
        inner: Box<Expression>,
    },
}

impl Expression {
    /// `None` if it is beyond even 128 bits.
    pub fn value(&self) -> Option<i128> {
        match self {
            Self::Number(value, _) => Some(*value),
            Self::Sum(terms) => terms.iter().try_fold(0i128, |sum, term| sum.checked_add(term.value()?)),
            Self::Product(factors) => factors[0].value()?.checked_mul(factors[1].value()?),
            Self::Narrowed { signed: true, inner } => Some((inner.value()? as i32).into()),
            Self::Narrowed { signed: false, inner } => Some((inner.value()? as u32).into()),
        }
    }

    /// From left to right.
    pub fn numbers(&self) -> Vec<(i128, &Origin)> {
        match self {
            Self::Number(value, origin) => vec![(*value, origin)],
            Self::Sum(terms) => terms.iter().flat_map(Self::numbers).collect(),
            Self::Product(factors) => factors.iter().flat_map(Self::numbers).collect(),
            Self::Narrowed { inner, .. } => inner.numbers(),
        }
    }

    /// Sums within sums are opened, their literals are joined, and products come first.
    pub(super) fn sum(terms: impl IntoIterator<Item = Self>) -> Self {
        let (mut all, mut literal) = (Vec::new(), 0);
        for term in terms.into_iter().flat_map(|term| if let Self::Sum(inner) = term { inner } else { vec![term] }) {
            match term {
                Self::Number(value, Origin::Literal) => literal += value,
                Self::Number(0, Origin::Advance) => {}
                _ => all.push(term),
            }
        }
        all.sort_by_key(|term| matches!(term, Self::Number(..)));
        all.extend((literal != 0 || all.is_empty()).then_some(Self::Number(literal, Origin::Literal)));
        if all.len() == 1 { all.swap_remove(0) } else { Self::Sum(all) }
    }

    /// A literal factor, which is mostly an element's size, comes first, and a parameter, which is mostly a stride, last.
    pub(super) fn product(first: Self, second: Self) -> Self {
        let rank = |factor: &Self| match factor {
            Self::Number(_, Origin::Literal) => 0,
            Self::Number(_, Origin::Argument(_)) => 2,
            _ => 1,
        };
        Self::Product(Box::new(if rank(&second) < rank(&first) { [second, first] } else { [first, second] }))
    }
}
