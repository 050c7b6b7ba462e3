//! Tickets as points, placed so that a squared distance is a sum of squared affinity gaps.

use std::collections::BTreeMap;

use crate::engine::profile::Profile;
use crate::engine::symbol::Symbol;

/// The affinities that weigh most are the dimensions. Any others are left to `queueOrder`.
const DIMENSIONS: usize = 4;

pub type Point = [f64; DIMENSIONS];

/// The dimensions of one round, widest first.
pub struct Space {
    axes: Vec<Axis>,
    /// -1 where wide gaps are wanted.
    signs: Point,
}

struct Axis {
    attribute: Symbol,
    /// Also the place of a ticket that has no value.
    mean: f64,
    /// One for all tickets: the root of the mean weight, over the mean margin.
    scale: f64,
}

/// The points of one match, summed.
#[derive(Clone, Copy, Default)]
pub struct Cloud {
    count: f64,
    sum: Point,
    squares: f64,
}

#[derive(Default)]
struct Totals {
    count: f64,
    weight: f64,
    margin: f64,
    value: f64,
    square: f64,
}

impl Space {
    pub fn of<'a>(tickets: impl Iterator<Item = &'a Profile>) -> Self {
        let (mut totals, mut count) = (BTreeMap::<Symbol, Totals>::new(), 0.0);
        for liking in tickets.inspect(|_| count += 1.0).flat_map(Profile::likings) {
            let sum = totals.entry(liking.attribute).or_default();
            sum.count += 1.0;
            sum.weight += if liking.dissimilar { -liking.weight } else { liking.weight };
            sum.margin += liking.margin;
            sum.value += liking.own;
            sum.square += liking.own * liking.own;
        }
        let measure = |(attribute, sum): (Symbol, Totals)| {
            let margin = if sum.margin > 0.0 { sum.margin / sum.count } else { 1.0 };
            let (mean, scale) = (sum.value / sum.count, (sum.weight.abs() / count).sqrt() / margin);
            let width = (sum.square / sum.count - mean * mean) * scale * scale * sum.weight.signum();
            (width, sum.weight.signum(), Axis { attribute, mean, scale })
        };
        let mut axes: Vec<_> = totals.into_iter().map(measure).collect();
        axes.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
        axes.truncate(DIMENSIONS);
        axes.sort_by(|a, b| b.0.total_cmp(&a.0));
        Self {
            signs: std::array::from_fn(|index| axes.get(index).map_or(0.0, |(_, sign, _)| *sign)),
            axes: axes.into_iter().map(|(.., axis)| axis).collect(),
        }
    }

    pub fn point(&self, ticket: &Profile) -> Point {
        let place = |axis: &Axis| Some((ticket.facts().number(axis.attribute)? - axis.mean) * axis.scale);
        std::array::from_fn(|index| self.axes.get(index).and_then(place).unwrap_or(0.0))
    }

    pub fn cloud<'a>(&self, points: impl Iterator<Item = &'a Point>) -> Cloud {
        points.fold(Cloud::default(), |cloud, point| Cloud {
            count: cloud.count + 1.0,
            sum: std::array::from_fn(|index| cloud.sum[index] + point[index]),
            squares: cloud.squares + self.square(point),
        })
    }

    /// The sum of the squared distances between all pairs.
    pub fn cost(&self, cloud: &Cloud) -> f64 {
        cloud.count * cloud.squares - self.square(&cloud.sum)
    }

    /// The cost once one point has given way to another.
    pub fn cost_after(&self, cloud: &Cloud, leaving: &Point, joining: &Point) -> f64 {
        self.cost(&Cloud {
            count: cloud.count,
            sum: std::array::from_fn(|index| cloud.sum[index] - leaving[index] + joining[index]),
            squares: cloud.squares - self.square(leaving) + self.square(joining),
        })
    }

    /// The squared distance of a point from a cloud's centre.
    pub fn remoteness(&self, cloud: &Cloud, point: &Point) -> f64 {
        self.square(&std::array::from_fn(|index| point[index] - cloud.sum[index] / cloud.count))
    }

    fn square(&self, point: &Point) -> f64 {
        point.iter().zip(self.signs).map(|(value, sign)| sign * value * value).sum()
    }
}

impl Cloud {
    /// The centre's place along the widest dimension.
    pub fn centre(&self) -> f64 {
        self.sum[0] / self.count
    }
}
