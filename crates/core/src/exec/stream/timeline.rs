//! The commands that are in a stream and the events among them, as a state machine without threads or
//! a driver.
//!
//! A *position* counts the commands that the stream has had, up to and including some command. An
//! event covers all the commands before it.

use std::collections::VecDeque;

/// It holds commands `T` and events `E`.
pub struct Timeline<T, E> {
    issued: VecDeque<T>,
    /// The position of the newest command.
    newest: u64,
    /// How far the device is known to have come.
    completed: u64,
    /// How far the device is to be followed closely.
    wanted: u64,
    events: VecDeque<(u64, E)>,
}

/// What is next to leave a timeline.
#[derive(Debug, PartialEq)]
pub enum Retired<T, E> {
    /// An event that covers no command any more.
    Event(E),
    Completed(T),
    /// A command that the device is never going to complete.
    Abandoned(T),
}

impl<T, E> Default for Timeline<T, E> {
    fn default() -> Self {
        Self {
            issued: VecDeque::new(),
            newest: 0,
            completed: 0,
            wanted: 0,
            events: VecDeque::new(),
        }
    }
}

impl<T, E: Clone> Timeline<T, E> {
    pub fn newest(&self) -> u64 {
        self.newest
    }

    /// The position of the newest command that has left.
    pub fn ended(&self) -> u64 {
        self.newest - self.issued.len() as u64
    }

    pub fn push(&mut self, command: T) {
        self.newest += 1;
        self.issued.push_back(command);
    }

    /// Notes an event after the newest command, and gives its position.
    pub fn record(&mut self, event: E) -> u64 {
        self.events.push_back((self.newest, event));
        self.newest
    }

    /// The first event at or after `position`.
    pub fn event_after(&self, position: u64) -> Option<(u64, E)> {
        self.events.get(self.events.partition_point(|event| event.0 < position)).cloned()
    }

    /// Whether the device is known to have come as far as `position`.
    pub fn has_passed(&self, position: u64) -> bool {
        position <= self.completed.max(self.ended())
    }

    /// Whether a wait for `position` would find no event to wait for.
    pub fn lacks_event_for(&self, position: u64) -> bool {
        self.events.back().map_or(self.completed, |event| event.0) < position
    }

    /// Whether no event covers the newest command.
    pub fn has_uncovered(&self) -> bool {
        !self.issued.is_empty() && self.events.back().is_none_or(|event| event.0 < self.newest)
    }

    pub fn want(&mut self, position: u64) {
        self.wanted = self.wanted.max(position);
    }

    /// Whether something is waiting for a command that is still here.
    pub fn is_wanted(&self) -> bool {
        self.ended() < self.wanted
    }

    /// The commands that are not known to be complete.
    pub fn running(&self) -> impl Iterator<Item = &T> {
        self.issued.iter().skip(self.completed.saturating_sub(self.ended()) as usize)
    }

    /// Notes that the device has `reached` a position, and takes out the next thing that can go. So can
    /// the commands up to `abandoned`.
    pub fn retire(&mut self, reached: u64, abandoned: u64) -> Option<Retired<T, E>> {
        self.completed = self.completed.max(reached);
        let next = self.ended() + 1;
        if self.events.front().is_some_and(|event| event.0 < next) {
            self.events.pop_front().map(|event| Retired::Event(event.1))
        } else if next <= self.completed {
            self.issued.pop_front().map(Retired::Completed)
        } else if next <= abandoned {
            self.issued.pop_front().map(Retired::Abandoned)
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Retired::*, *};

    /// The commands `a` to `d`, with an event after `b`.
    fn four() -> Timeline<char, ()> {
        let mut timeline = Timeline::default();
        "ab".chars().for_each(|command| timeline.push(command));
        timeline.record(());
        "cd".chars().for_each(|command| timeline.push(command));
        timeline
    }

    fn retired(
        timeline: &mut Timeline<char, ()>,
        reached: u64,
        abandoned: u64,
    ) -> Vec<Retired<char, ()>> {
        std::iter::from_fn(|| timeline.retire(reached, abandoned)).collect()
    }

    #[test]
    fn an_event_covers_the_commands_before_it_and_leaves_after_them() {
        let mut timeline = four();
        assert_eq!(
            [1, 2, 3].map(|at| timeline.event_after(at)),
            [Some((2, ())), Some((2, ())), None]
        );
        assert!(
            timeline.has_uncovered() && timeline.lacks_event_for(3) && !timeline.lacks_event_for(2)
        );
        assert_eq!(retired(&mut timeline, 2, 0), [Completed('a'), Completed('b'), Event(())]);
        assert!(timeline.has_passed(2) && !timeline.has_passed(3));
    }

    #[test]
    fn a_failure_takes_only_what_was_not_known_to_be_complete() {
        let mut timeline = four();
        assert_eq!(timeline.retire(2, 0), Some(Completed('a')));
        assert_eq!(timeline.running().collect::<String>(), "cd");
        assert_eq!(retired(&mut timeline, 0, 3), [Completed('b'), Event(()), Abandoned('c')]);
    }

    #[test]
    fn a_command_is_wanted_until_it_has_left() {
        let mut timeline = four();
        timeline.want(3);
        timeline.want(1);
        retired(&mut timeline, 2, 0);
        assert!(timeline.is_wanted());
        retired(&mut timeline, 3, 0);
        assert!(!timeline.is_wanted());
    }
}
