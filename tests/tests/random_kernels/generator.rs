//! Writes random kernels that are free of races and of undefined behaviour.
//!
//! `a` to `d`, `wide`, `real` and the array `own` differ between work-items. `u` and `v` are the same
//! throughout a work-group, and only they steer code that holds barriers.

use fastrand::Rng;

const PROLOGUE: &str = "
    const u32 *in = it.in;
    const int i = int(it.id);
    u32 *out = it.out;
    u32 a = in[it.id], b = it.local_id, c = u32(it.id) * 3, d = 7, u = it.group, v = in[5] % 5;
    u32 own[6] = {};
    u64 wide = it.id;
    float real = 1;";
const EPILOGUE: &str = "
    out[it.id] += a + 3 * b + 5 * c + 7 * d + 11 * u + 13 * v + own[a % 6] + own[2] +
        u32(wide >> 7) + u32(real);";

/// A whole program, which checks `count` kernels.
pub fn program(seed: u64, count: usize) -> String {
    let mut text = "#include \"random_kernel.hpp\"\nusing namespace random_kernel;\n".to_owned();
    let mut checks = String::new();
    let mut writer = Writer { rng: Rng::with_seed(seed), names: 0, uses_sub_groups: false };
    for number in 0..count {
        let has_groups = number % 3 != 0;
        let body = writer.kernel(has_groups);
        text += &format!(
            "struct Kernel{number} {{
               static constexpr const char *name = \"Kernel{number}\";
               template <class Item> static void run(Item it) {{ {PROLOGUE}\n{body}{EPILOGUE} }}
             }};\n"
        );
        let (check, sizes) = match has_groups {
            true => {
                ("groups", ["1, 1", "1, 7", "1, 16", "1, 48", "1, 37", "4, 8", "3, 5", "2, 16"])
            }
            false => {
                ("range", ["1, 1", "1, 200", "5, 16", "9, 3", "4, 35", "1, 64", "2, 70", "3, 19"])
            }
        };
        checks += &format!("  all.check_{check}<Kernel{number}>({});\n", writer.pick(&sizes));
    }
    text + &format!("int main() {{\n  bench all;\n{checks}  return all.finish();\n}}\n")
}

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Scope {
    /// How many more levels may nest.
    depth: u32,
    /// Whether the whole work-group gets here together.
    converged: bool,
    /// Whether `break` and `continue` may be used.
    can_break: bool,
    can_return: bool,
}

struct Writer {
    rng: Rng,
    names: u32,
    uses_sub_groups: bool,
}

impl Writer {
    fn kernel(&mut self, has_groups: bool) -> String {
        self.uses_sub_groups = false;
        let scope =
            Scope { depth: 3, converged: has_groups, can_break: false, can_return: !has_groups };
        let body: String = (0..3).map(|_| self.block(scope)).collect();
        let note = "if (it.id == 0) out[it.count * outputs] = it.sub_size();\n";
        body + if self.uses_sub_groups { note } else { "" }
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    /// Fills in the holes of a pattern: `$` and a letter.
    fn fill(&mut self, pattern: &str, scope: Scope) -> String {
        let inner = Scope { depth: scope.depth.saturating_sub(1), ..scope };
        let apart = Scope { converged: false, ..inner };
        self.names += 1;
        let name = format!("n{}", self.names);
        let mut pieces = pattern.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (hole, rest) = piece.split_at(1);
            text += &match hole {
                "n" => name.clone(),
                "k" => self.rng.u32(1..20).to_string(),
                "x" => self.pick(&["a", "b", "c", "d"]).to_owned(),
                "e" => self.expression(inner),
                "u" => self.pick(&["u", "v", "(u + v)", "in[u % 64]", "(v * 3 + 1)"]).to_owned(),
                "t" => self.test(inner),
                "S" => self.block(inner),
                "D" => self.block(apart),
                "L" => self.block(Scope { can_break: true, ..apart }),
                "G" => self.block(Scope { can_break: false, ..inner }),
                "F" => self.block(Scope { can_break: false, can_return: true, ..apart }),
                _ => unreachable!("no such hole"),
            };
            text += rest;
        }
        text
    }

    fn expression(&mut self, scope: Scope) -> String {
        let leaves = [
            "$x",
            "$x",
            "$x",
            "$u",
            "$ku",
            "it.local_id",
            "u32(i)",
            "own[$u % 6]",
            "own[$x % 6]",
            "in[it.id + $k]",
            "in[i + $k]",
            "in[2 * i]",
            "in[3 * it.id + $k]",
            "in[1000 - i]",
            "in[i / 21]",
            "in[i % 23]",
            "in[(i + $k) & 31]",
            "in[i >> 5]",
            "in[u8(i + 250)]",
            "in[200 + (signed char)(i + 120)]",
            "in[std::min(i + $k, 40)]",
            "in[std::max(i - $k, 0)]",
            "in[it.id % (v + 17)]",
            "in[(i - 30) / int(v + 17) + 9]",
            "in[(i - 30) % int(v + 17) + 30]",
            "in[it.row * 64 + it.column]",
            "in[it.column * 9]",
            "in[sycl::clamp(i - $k, int(v), int(v) + 50)]",
            "in[i % 50 ? i - 1 : 0]",
            "in[$t ? $k : i + 1]",
            "u32(((const u8 *)in)[i + $k])",
            "in[$x % inputs]",
        ];
        let operations = [
            "($e + $e)",
            "($e - $e)",
            "($e * $e)",
            "($e ^ $e)",
            "($e >> $k)",
            "($e / ($e % 9 + 1))",
            "($t ? $e : $e)",
            "std::min<u32>($e, $e)",
            "sycl::popcount($e)",
            "sycl::mul_hi($e, $e)",
        ];
        let is_leaf = scope.depth == 0 || self.rng.bool();
        let pattern = self.pick(if is_leaf { &leaves } else { &operations });
        self.fill(pattern, scope)
    }

    fn test(&mut self, scope: Scope) -> String {
        let tests = [
            "($e % 2)",
            "($e % 5 < 2)",
            "($e % 16 == 0)",
            "($e < $e)",
            "(it.local_id < $k)",
            "(i > $k * 4)",
            "($u % 2)",
            "($u % 3 == 1)",
            "($x % 3 && $e % 4)",
            "($u % 2 || $e % 3)",
        ];
        let pattern = self.pick(&tests);
        self.fill(pattern, Scope { depth: scope.depth.min(1), ..scope })
    }

    fn block(&mut self, scope: Scope) -> String {
        (0..self.rng.u32(1..4)).map(|_| self.statement(scope) + "\n").collect()
    }

    fn statement(&mut self, scope: Scope) -> String {
        let mut patterns = vec![
            "$x = $e;",
            "$x += $e;",
            "$x ^= $e;",
            "own[$u % 6] += $e;",
            "own[$x % 6] = $e;",
            "wide = wide * 31 + $e;",
            "real = float($e % 1000) + sycl::floor(real / 2);",
            "out[it.count + it.id] += $e;",
            "out[2 * it.count + 3 * i + $k % 3] ^= $e;",
            "out[6 * it.count - 1 - i] += $e;",
            "((u8 *)(out + 6 * it.count))[i] += $e;",
            "if ($x % 7) $x = $e % 100; else d = 1000 / ($x % 7 + 1);",
            "{ const u32 $n = $e % 3; if ($n) $x += $e / $n; }",
        ];
        if scope.can_break {
            patterns.extend(
                ["if $t break;", "if $t continue;", "if $t { $x += $e; break; }"].repeat(2),
            );
        }
        if scope.can_return {
            patterns.push("if ($e % 11 == 0) { out[7 * it.count + it.id] += $x; return; }");
        }
        if scope.depth > 0 {
            let nested = [
                "if $t {\n$D}",
                "if $t {\n$D} else {\n$D}",
                "if ($u % 2) {\n$S} else {\n$S}",
                "for (u32 $n = 0, $n_end = $e % 5; $n < $n_end; ++$n) {\n$x += in[$n + i]; $L}",
                "for (int $n = i; $n < 60 + $k; $n += 23) {\n$x += in[$n]; $L}",
                "for (u32 $n = 0; $n < v + 1; ++$n) {\n$L}",
                "{ u32 $n = 0; do {\n$L} while (++$n < 4 && $t); $x += $n; }",
                "switch ($e % 4) { case 0: {\n$D} case 1: {\n$D} break; case 2: {\n$D} }",
                "[&] {\n$F}();",
                "{ if $t goto $n; {\n$D} if $t {\n$D if $t goto $n; } $x += 1; $n:; }",
                "{ u32 $n = 0; if $t goto $n_b; $n_a: $x += $e; $n_b: $x ^= $e; if (++$n < 3 && $t) goto $n_a; }",
                "for (u32 $n = 0; $n < 3; ++$n) for (u32 $n_j = 0; $n_j < $x % 3 && $n_j < 4; ++$n_j) { \
                 if $t goto $n_out; $x += $e; } $x += 1; $n_out:;",
            ];
            patterns.extend(nested);
        }
        if scope.converged {
            let together = [
                "u = u * 3 + $k;",
                "$x = it.sum($e);",
                "u += it.sum($e) % 4;",
                "$x += it.scan($e);",
                "$x ^= it.broadcast($e, $u % it.size);",
                "$x += it.sub_max($e);",
                "$x += it.sub_select($e, $e);",
                "it.local[it.local_id] = $e; it.barrier(); $x += it.local[$e % it.size]; it.barrier();",
                "it.local[it.local_id] = 0; it.barrier(); if $t it.add_local($e % it.size, $e); \
                 it.barrier(); $x += it.local[it.local_id]; it.barrier();",
            ];
            patterns.extend(together);
            if scope.depth > 0 {
                // The second is the same for a whole group, but no analysis can tell.
                let loops = [
                    "for (u32 $n = 0, $n_end = $u % 3; $n < $n_end; ++$n) {\n$G it.barrier(); }",
                    "for (u32 $n = it.local_id; $n < 2 * it.size; $n += it.size) {\n$G it.barrier(); }",
                ];
                patterns.extend(loops.repeat(2));
            }
        }
        let pattern = self.pick(&patterns);
        self.uses_sub_groups |= pattern.contains("it.sub_");
        self.fill(pattern, scope)
    }
}
