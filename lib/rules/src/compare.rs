//! Whether a prediction was right, and if not, why.

use wire::from_thousandths;
use wire::health::Mismatch;

use crate::mover::Character;
use crate::solid::sin_cos_degrees;

/// Both sides round to millimetres, so this is only for a port whose last bit differs.
const POSITION_EPSILON: f64 = 0.0025;
const SPEED_EPSILON: f64 = 0.0025;
/// About half a degree.
const ROTATION_EPSILON: f64 = 1e-5;

/// A character as the comparison sees it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sample {
    pub position: [f64; 3],
    pub vertical_speed: f64,
    /// A quaternion `[x, y, z, w]`.
    pub rotation: [f64; 4],
    pub pushes: i64,
}

impl From<&Character> for Sample {
    fn from(character: &Character) -> Self {
        // A quaternion holds half the angle.
        let half_degrees = from_thousandths(character.motion.yaw) * (90.0 / std::f64::consts::PI);
        let (sin, cos) = sin_cos_degrees(half_degrees);
        let vertical_speed = from_thousandths(character.motion.vertical_speed);
        Self {
            position: character.metres(),
            vertical_speed,
            rotation: [0.0, sin, 0.0, cos],
            pushes: character.motion.pushes,
        }
    }
}

/// A part of a character that is predicted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Component {
    Position,
    Rotation,
    VerticalSpeed,
}

impl Component {
    /// The first of these that is wrong decides a sample's class.
    pub const ALL: [Self; 3] = [Self::Position, Self::Rotation, Self::VerticalSpeed];

    /// Its name in health reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Position => "transform/position",
            Self::Rotation => "transform/rotation",
            Self::VerticalSpeed => "character/verticalSpeed",
        }
    }

    /// Its numbers in one sample.
    pub fn of(self, sample: &Sample) -> &[f64] {
        match self {
            Self::Position => &sample.position,
            Self::Rotation => &sample.rotation,
            Self::VerticalSpeed => std::slice::from_ref(&sample.vertical_speed),
        }
    }

    /// Whether two samples agree in this component. `q` and `-q` are the same rotation.
    pub(crate) fn is_equal(self, a: &Sample, b: &Sample) -> bool {
        let mut pairs = self.of(a).iter().zip(self.of(b));
        match self {
            Self::Position => pairs.all(|(a, b)| (a - b).abs() <= POSITION_EPSILON),
            Self::VerticalSpeed => pairs.all(|(a, b)| (a - b).abs() <= SPEED_EPSILON),
            Self::Rotation => {
                1.0 - pairs.map(|(a, b)| a * b).sum::<f64>().abs() <= ROTATION_EPSILON
            }
        }
    }

    /// `None` if the prediction was right. `neighbours` are the predictions of nearby ticks.
    pub fn classify(
        self,
        server: &Sample,
        predicted: &Sample,
        mut neighbours: impl Iterator<Item = Sample>,
    ) -> Option<Mismatch> {
        if self.is_equal(server, predicted) {
            None
        } else if server.pushes != predicted.pushes {
            Some(Mismatch::Push)
        } else if neighbours.any(|neighbour| self.is_equal(server, &neighbour)) {
            Some(Mismatch::Skew)
        } else {
            Some(Mismatch::Drift)
        }
    }
}
