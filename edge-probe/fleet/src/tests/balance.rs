use std::time::Duration;

use link::load::{LoadReport, RoomLoad};

use super::bench::id;
use crate::balance::{Balancer, Node};

/// Instances named 0, 1 and so on, which carry out each move at once.
struct World {
    rooms: Vec<Vec<RoomLoad>>,
    spare: Option<usize>,
    balancer: Balancer,
    now: Duration,
}

impl World {
    /// Each instance has rooms of these demands.
    fn new(demands: &[&[f64]]) -> Self {
        let mut names = (0..).map(|number| format!("r{number}").parse().unwrap());
        let mut room = |&demand: &f64| RoomLoad {
            room: names.next().unwrap(),
            epoch: 1,
            demand,
            is_hog: demand >= 0.8,
        };
        let rooms = demands.iter().map(|own| own.iter().map(&mut room).collect()).collect();
        Self { rooms, spare: None, balancer: Balancer::new(usize::MAX), now: Duration::ZERO }
    }

    fn demands(&self) -> Vec<f64> {
        self.rooms.iter().map(|own| own.iter().map(|room| room.demand).sum()).collect()
    }

    fn counts(&self) -> Vec<usize> {
        self.rooms.iter().map(Vec::len).collect()
    }

    fn node(&self, index: usize) -> Node {
        let mut heaviest = self.rooms[index].clone();
        heaviest.sort_by(|one, other| other.demand.total_cmp(&one.demand));
        let count = heaviest.len();
        heaviest.truncate(16);
        let demand = self.demands()[index];
        let load = LoadReport {
            demand,
            played_rooms: count,
            measured_rooms: count,
            heaviest,
            ..LoadReport::default()
        };
        Node {
            id: id(&index.to_string()),
            load,
            vacancies: 256 - count,
            is_spare: self.spare == Some(index),
        }
    }

    /// Counts the moves.
    fn run_for(&mut self, ms: u64) -> usize {
        let mut count = 0;
        for _ in 0..ms / 250 {
            self.now += Duration::from_millis(250);
            let nodes = (0..self.rooms.len()).map(|index| self.node(index)).collect();
            for one in self.balancer.plan(nodes, self.now) {
                let taken = self
                    .rooms
                    .iter_mut()
                    .flat_map(|own| own.extract_if(.., |room| room.room == one.room).next());
                let [room] = &Vec::from_iter(taken)[..] else {
                    panic!("{one:?} names no one room")
                };
                self.rooms[one.to.as_str().parse::<usize>().unwrap()].push(room.clone());
                count += 1;
            }
        }
        count
    }
}

#[test]
fn a_hog_goes_to_an_empty_instance_even_a_spare_once_it_has_lasted() {
    let mut world = World { spare: Some(1), ..World::new(&[&[0.01, 2.4, 0.01], &[]]) };
    assert_eq!(world.run_for(500), 0);
    assert_eq!(world.run_for(60_000), 1);
    assert_eq!(world.demands()[1], 2.4);
}

#[test]
fn with_no_empty_instance_the_neighbours_leave_the_hog() {
    let crowded = [&[2.4][..], &[0.002; 30]].concat();
    let mut world = World::new(&[&crowded, &[0.1]]);
    world.run_for(3000);
    assert_eq!(world.counts(), [1, 31]);
}

#[test]
fn two_hogs_share_an_instance_so_that_the_others_have_one() {
    let mut world = World::new(&[&[2.4, 0.01], &[1.5]]);
    assert_eq!(world.run_for(60_000), 1);
    assert_eq!(world.counts(), [1, 2]);
}

#[test]
fn hogs_are_parted_from_each_other_only_while_a_core_is_left_for_other_rooms() {
    for (hog_instances_max, counts) in [(1, [2, 0]), (2, [1, 1])] {
        let balancer = Balancer::new(hog_instances_max);
        let mut world = World { balancer, ..World::new(&[&[2.4, 2.4], &[]]) };
        world.run_for(60_000);
        assert_eq!(world.counts(), counts);
    }
}

#[test]
fn a_new_instance_takes_its_share_but_a_spare_stays_empty() {
    let mut world = World::new(&[&[0.05; 12], &[0.05; 12], &[]]);
    world.spare = Some(2);
    assert_eq!(world.run_for(60_000), 0);

    world.spare = None;
    let moves = world.run_for(60_000);
    assert!(world.counts().iter().all(|rooms| (6..=9).contains(rooms)), "{:?}", world.counts());
    assert!(moves <= 10, "{moves} moves");
}

#[test]
fn a_light_or_nearly_even_fleet_is_left_alone() {
    assert_eq!(World::new(&[&[0.01; 20], &[]]).run_for(60_000), 0);
    assert_eq!(World::new(&[&[0.1; 5], &[0.1; 4]]).run_for(60_000), 0);
}

#[test]
fn any_fleet_comes_to_rest_and_no_instance_without_a_hog_gets_busier_than_the_busiest_was() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let demand =
            |rng: &mut fastrand::Rng| if rng.u8(..40) == 0 { 2.0 } else { rng.f64().powi(4) * 0.4 };
        let instance =
            |rng: &mut fastrand::Rng| Vec::from_iter((0..rng.usize(..15)).map(|_| demand(rng)));
        let demands = Vec::from_iter((0..rng.usize(2..6)).map(|_| instance(&mut rng)));
        let mut world = World::new(&Vec::from_iter(demands.iter().map(Vec::as_slice)));
        let without_hog = demands.iter().filter(|own| !own.contains(&2.0));
        let busiest = without_hog.map(|own| own.iter().sum()).fold(0.8, f64::max);

        world.run_for(300_000);

        assert_eq!(world.run_for(120_000), 0, "seed {seed} does not come to rest");
        let is_fine = |(index, demand): (usize, f64)| {
            demand <= busiest + 1e-9
                || world.rooms[index].iter().any(|room| room.is_hog)
                || demands[index].contains(&2.0)
        };
        assert!(world.demands().into_iter().enumerate().all(is_fine), "seed {seed}");
    }
}
