//! Tells a restart from a deployment. An instance that takes the place of a dead one must not make
//! its release look like the newest.

use std::time::Duration;

use wire::clock::Time;

use crate::member::Member;

/// Kubernetes restarts a container that keeps crashing within five minutes.
const RESTART_WITHIN: Duration = Duration::from_secs(360);
const VACANCIES_MAX: usize = 1024;

/// The dead instances whose places are still open, each with the time of its death.
#[derive(Default)]
pub(crate) struct Restarts(Vec<(Member, Time)>);

impl Restarts {
    /// The restart may have registered before the death was known.
    pub(crate) fn handle_death<'a>(
        &mut self,
        dead: Member,
        mut members: impl Iterator<Item = &'a mut Member>,
        now: Time,
    ) {
        if let Some(restart) = members.find(|member| member.may_replace(&dead)) {
            restart.inherit_date(dead.deployed_at());
        } else if self.0.len() < VACANCIES_MAX {
            self.0.push((dead, now));
        }
    }

    pub(crate) fn handle_newcomer(&mut self, newcomer: &mut Member, now: Time) {
        self.0.retain(|(_, died_at)| now < *died_at + RESTART_WITHIN);
        if let Some(index) =
            self.0.iter().position(|(dead, _)| dead.release() == newcomer.release())
        {
            let (dead, _) = self.0.remove(index);
            newcomer.inherit_date(dead.deployed_at());
        }
    }
}
