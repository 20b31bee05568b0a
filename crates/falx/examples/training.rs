//! Trains a small neural network to tell three spirals apart.
//!
//! `cargo falx run --release --example training` records one step of gradient descent as a graph, and
//! replays it.

use falx::args::InItem;
use falx::{Args, Buffer, Philox, Queue, Result};

const POINTS: usize = 768;
const HIDDEN: usize = 64;
const CLASSES: usize = 3;
const STEPS: usize = 500;
const RATE: f32 = 0.5;
const MOMENTUM: f32 = 0.9;

type Matrix = Buffer<f32, 2>;

/// A dense layer. The last row of its weights is the bias.
#[derive(Args)]
struct Layer {
    weights: Matrix,
    velocity: Matrix,
}

impl Layer {
    fn new(queue: &Queue, inputs: usize, outputs: usize) -> Result<Self> {
        let (mut weights, scale) =
            (Buffer::filled([inputs + 1, outputs], 0.0)?, (inputs as f32).sqrt());
        queue.fill_random(&mut weights, inputs as u64, move |random| random.normal() / scale)?;
        Ok(Self { velocity: Buffer::filled(weights.shape(), 0.0)?, weights })
    }

    /// Sets `output` to `activate` of the weighted sums of `input`.
    fn forward(
        &self,
        queue: &Queue,
        input: &Matrix,
        output: &mut Matrix,
        activate: impl Fn(f32) -> f32 + falx::Plain,
    ) -> Result<()> {
        queue.for_each(
            output.shape(),
            (output, input, &self.weights),
            move |[point, j], (out, input, weights)| {
                let input = input.row(point);
                let sum: f32 = input.iter().enumerate().map(|(i, x)| x * weights[[i, j]]).sum();
                *out = activate(sum + weights[[input.len(), j]]);
            },
        )?;
        Ok(())
    }

    /// Moves each weight against its gradient, given that of the loss by the layer's sums.
    fn descend(&mut self, queue: &Queue, input: &Matrix, errors: &Matrix) -> Result<()> {
        fn step([i, j]: [usize; 2], (own, input, errors): InItem<(&mut Layer, &Matrix, &Matrix)>) {
            let term = |point| input.get([point, i]).unwrap_or(&1.0) * errors[[point, j]];
            *own.velocity =
                MOMENTUM * *own.velocity + (0..POINTS).map(term).sum::<f32>() / POINTS as f32;
            *own.weights -= RATE * *own.velocity;
        }
        queue.for_each(self.weights.shape(), (self, input, errors), step).map(drop)
    }
}

fn softmax(scores: &[f32]) -> [f32; CLASSES] {
    let top = scores.iter().copied().fold(f32::MIN, f32::max);
    let powers: [f32; CLASSES] = std::array::from_fn(|class| (scores[class] - top).exp());
    powers.map(|power| power / powers.iter().sum::<f32>())
}

fn main() -> Result<()> {
    let queue = Queue::new()?;
    // A point's class is its index, modulo their number.
    let points = Buffer::from_fn([POINTS, 2], |[point, axis]| {
        let (radius, class) = ((point + 64) as f32 / POINTS as f32, (point % CLASSES) as f32);
        let angle = 4.0 * radius + 2.1 * class + 0.15 * Philox::new(0, point as u64).normal();
        2.0 * radius * [angle.cos(), angle.sin()][axis]
    })?;
    let (mut first, mut second) =
        (Layer::new(&queue, 2, HIDDEN)?, Layer::new(&queue, HIDDEN, CLASSES)?);
    let mut scores = Buffer::filled([POINTS, CLASSES], 0.0)?;

    let step = queue.record(|queue| {
        // The graph keeps these for itself.
        let matrix = |columns| Buffer::filled([POINTS, columns], 0.0);
        let (mut hidden, mut hidden_errors, mut errors) =
            (matrix(HIDDEN)?, matrix(HIDDEN)?, matrix(CLASSES)?);
        first.forward(queue, &points, &mut hidden, f32::tanh)?;
        second.forward(queue, &hidden, &mut scores, |sum| sum)?;
        queue.for_each(
            errors.shape(),
            (&mut errors, &scores),
            |[point, class], (error, scores)| {
                *error = softmax(scores.row(point))[class] - f32::from(class == point % CLASSES);
            },
        )?;
        let args = (&mut hidden_errors, &hidden, &errors, &second.weights);
        queue.for_each(hidden.shape(), args, |[point, i], (own, hidden, errors, weights)| {
            let sum: f32 = (0..CLASSES).map(|j| weights[[i, j]] * errors[[point, j]]).sum();
            *own = sum * (1.0 - hidden[[point, i]].powi(2));
        })?;
        second.descend(queue, &hidden, &errors)?;
        first.descend(queue, &points, &hidden_errors)
    })?;

    for done in 0..=STEPS {
        step.replay((&mut first, &mut second, &mut scores, &points))?;
        if done % 100 == 0 {
            let totals = queue.sum(POINTS, &scores, |point, scores| {
                let chance = softmax(scores.row(point))[point % CLASSES];
                [-chance.ln(), 100.0 * f32::from(chance > 0.5)]
            })?;
            let [loss, right] = totals.wait()?.map(|total| total / POINTS as f32);
            println!("step {done}: loss {loss:.3}, {right:.0}% right");
        }
    }
    Ok(())
}
