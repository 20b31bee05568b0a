//! Readings, and the table that compares them.

use anyhow::{Context, Result, bail};

/// The readings of one figure.
pub struct Figure {
    pub name: String,
    pub unit: String,
    samples: Vec<f64>,
}

impl Figure {
    pub fn median(&self) -> f64 {
        let mut sorted = self.samples.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
    }
}

/// Adds the readings in a benchmark's `output` to `figures`.
pub fn record(figures: &mut Vec<Figure>, output: &str) -> Result<()> {
    for line in output.lines() {
        let [name, value, unit] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            bail!("`{line}` is not of the form `name value unit`");
        };
        let value = value.parse().with_context(|| format!("`{line}` has no number"))?;
        match figures.iter_mut().find(|figure| figure.name == name && figure.unit == unit) {
            Some(figure) => figure.samples.push(value),
            None => {
                figures.push(Figure { name: name.into(), unit: unit.into(), samples: vec![value] })
            }
        }
    }
    Ok(())
}

pub fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

/// Prints a row for each figure of the first contender, and at the end the mean of each group's ratios.
pub struct Table {
    peers: Vec<&'static str>,
    /// The group, the peer, the figure and the ratio.
    ratios: Vec<(&'static str, &'static str, String, f64)>,
}

impl Table {
    /// The first name is that of the contender that the others are compared with.
    pub fn new(names: &[&'static str]) -> Self {
        let heads: String = names[1..].iter().map(|name| format!("{name:>13}  ratio")).collect();
        println!("{:27}{:>10}{heads}", "", names[0]);
        Self { peers: names[1..].to_vec(), ratios: Vec::new() }
    }

    /// `figures` has those of each contender. A peer may lack some.
    pub fn add(&mut self, group: &'static str, figures: &[Vec<Figure>]) {
        for figure in &figures[0] {
            let ours = figure.median();
            print!("{:27}{ours:10.3}", format!("{}, {}", figure.name, figure.unit));
            for (&peer, theirs) in self.peers.iter().zip(&figures[1..]) {
                match theirs.iter().find(|other| other.name == figure.name).map(Figure::median) {
                    Some(theirs) => {
                        print!("{theirs:13.3}{:7.2}", theirs / ours);
                        self.ratios.push((group, peer, figure.name.clone(), theirs / ours));
                    }
                    None => print!("{:>13}{:7}", "-", ""),
                }
            }
            println!();
        }
    }

    /// Each figure of a group that a peer has, with the ratio.
    pub fn ratios(&self, group: &str, peer: &str) -> Vec<(&str, f64)> {
        let of_pair = self.ratios.iter().filter(|r| (r.0, r.1) == (group, peer));
        of_pair.map(|(_, _, name, ratio)| (name.as_str(), *ratio)).collect()
    }

    pub fn finish(self) {
        let mut pairs: Vec<_> =
            self.ratios.iter().map(|&(group, peer, ..)| (group, peer)).collect();
        pairs.sort_unstable();
        pairs.dedup();
        for (group, peer) in pairs {
            let ratios: Vec<_> = self.ratios(group, peer).into_iter().map(|r| r.1).collect();
            let (count, mean) = (ratios.len(), geometric_mean(&ratios));
            let worst = ratios.into_iter().fold(f64::INFINITY, f64::min);
            println!(
                "{group} beside {peer}: geometric mean of {count} {mean:.2}, worst {worst:.2}"
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_is_the_median_of_its_readings() {
        let mut figures = Vec::new();
        for output in ["a 9 ms\nb 1 us", "a 1 ms\nb 2 us", "a 2 ms"] {
            record(&mut figures, output).unwrap();
        }
        assert_eq!(figures.iter().map(Figure::median).collect::<Vec<_>>(), [2.0, 1.5]);
        assert!(record(&mut figures, "a fast ms").is_err());
    }

    #[test]
    fn a_gain_and_an_equal_loss_cancel_in_the_mean() {
        assert!((geometric_mean(&[4.0, 0.25, 1.0]) - 1.0).abs() < 1e-12);
    }
}
