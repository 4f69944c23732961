//! Durations, points in time and dates.

use chrono::DateTime;

use super::first_of;
use crate::value::{Kind, Printer, Value, View};

pub static DURATION: Printer = Printer::cuda(&["cuda::std::chrono::duration"], duration);
pub static TIME_POINT: Printer = Printer::cuda(&["cuda::std::chrono::time_point"], time_point);
pub static DATE: Printer = Printer::cuda(&["cuda::std::chrono::year_month_day"], date);
pub static STANDARD_DURATION: Printer = Printer::standard(&["std::chrono::duration"], duration);
pub static STANDARD_TIME_POINT: Printer = Printer::standard(&["std::chrono::time_point"], time_point);

const NANOSECONDS: i128 = 1_000_000_000;

/// `count` ticks of `numerator / denominator` seconds.
struct Duration<'p> {
    count: Value<'p>,
    numerator: i128,
    denominator: i128,
}

impl<'p> Duration<'p> {
    fn of(value: &Value<'p>) -> Option<Self> {
        let name = value.ty.name();
        let ratio = name.arguments.get(1)?.split_once("ratio<")?.1.strip_suffix('>')?;
        let (numerator, denominator) = ratio.split_once(", ").unwrap_or((ratio, "1"));
        let [numerator, denominator] = [numerator, denominator].map(|it| it.parse::<i64>().ok().filter(|&it| it > 0));
        let count = first_of(value, &["__rep_", "__r"])?;
        Some(Self { count, numerator: numerator?.into(), denominator: denominator?.into() })
    }

    /// As C++ writes it to a stream.
    fn unit(&self) -> String {
        let unit = match (self.numerator, self.denominator) {
            (1, NANOSECONDS) => "ns",
            (1, 1_000_000) => "us",
            (1, 1_000) => "ms",
            (1, 1) => "s",
            (60, 1) => "min",
            (3_600, 1) => "h",
            (86_400, 1) => "d",
            (seconds, 1) => return format!("[{seconds}]s"),
            (numerator, denominator) => return format!("[{numerator}/{denominator}]s"),
        };
        unit.to_owned()
    }

    /// The time that it is after the start of 1970.
    fn as_utc(&self) -> Option<String> {
        let count = self.count.integer().ok().filter(|_| self.count.ty.kind() == Kind::Integer)?;
        let total = count.checked_mul(self.numerator)?.checked_mul(NANOSECONDS)?.div_euclid(self.denominator);
        let (seconds, fraction) = (total.div_euclid(NANOSECONDS), total.rem_euclid(NANOSECONDS));
        Some(DateTime::from_timestamp(seconds.try_into().ok()?, fraction as u32)?.to_string())
    }
}

fn duration<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let duration = Duration::of(value)?;
    Some(View::new(format!("{} in {}", value.ty.name().path, duration.unit())).with("count", duration.count))
}

fn time_point<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let (name, duration) = (value.ty.name(), Duration::of(&first_of(value, &["__d_", "__d"])?)?);
    let clock = name.arguments.first()?.rsplit("::").next()?;
    let summary = format!("{}<{clock}> in {}", name.path, duration.unit());
    let (time, view) = (duration.as_utc(), View::new(summary).with("count", duration.count));
    // No other clock is bound to start at 1970.
    Some(time.into_iter().filter(|_| clock == "system_clock").fold(view, |view, time| view.with("time", time)))
}

fn date<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let field = |paths: [&str; 3]| first_of(value, &paths)?.integer().ok();
    let year = field(["__year_.__year_", "__y.__y_", "__y.__y"])?;
    let month = field(["__month_.__month_", "__m.__m_", "__m.__m"])?;
    let day = field(["__day_.__day_", "__d.__d_", "__d.__d"])?;
    Some(View::new(format!("{} {year:04}-{month:02}-{day:02}", value.ty.name().path)))
}
