"""The forms of random expressions and statements, in families that a program may leave out.

A capital after `$` stands for an expression of one of TYPES, and a small letter for a variable or
attribute of that type. `$1` repeats the first hole, and `${a|b}` is one of the alternatives. The
other holes are in LITERALS. Every form keeps small whole numbers and halves exact.
"""

TYPES = {
    "T": "Tensor",
    "I": "int",
    "R": "float",
    "B": "bool",
    "L": "List[Tensor]",
    "K": "List[int]",
    "O": "Optional[Tensor]",
    "P": "Tuple[Tensor, int]",
    "M": "Dict[str, Tensor]",
    "H": "Holder",
}

LITERALS = {
    "d": "0|0|1|1|-1|-1|-2|2",
    "c": "0|1|2|3|-1|-2",
    "s": ":|1:|:-1|::2|1::2|:2|-2:|1:3|:1|2:1|$I:|:$I|$i:$i + 2",
    "e": "0|0|-1|1|$i",
    "n": "2|-1|3|0|0.5|-1.5|True|$I|$R",
    "y": "torch.float32|torch.float32|torch.float64|torch.int64|torch.int32|torch.bool|"
    "torch.float16|torch.bfloat16|torch.uint8|torch.int8|$t.dtype",
    "w": "'a'|'a'|'b'|str($I % 2)",
    "q": "<|<=|>|>=|==|!=",
    "x": "idx|idx|torch.arange($I % 3)|torch.tensor([0, 0])|idx[1:]",
}

# For each family, the forms of each type. Those of type S are statements.
FAMILIES = {
    "core": {
        "T": """$T + $T; $T * $T; $T - $T; $T ${+|*|-} $n; $T.${relu|neg|abs|clone}(); $t[$s]
            ($T if $B else $T)""",
        "I": "$c; $c; $t.size($d); ($I ${+|-|*} $I); ($I ${//|%} ${2|3|-2})",
        "R": "${0.5|2.0|-1.0|0.0}; float($I); ($R ${+|-|*} $R)",
        "B": "($I $q $I); ($i $q $c); (not $B); ($B ${and|or} $B)",
        "L": "[$T, $T]; [$T]",
        "K": "[$I, $I]; list($T.size())",
    },
    "elementwise": {
        "T": """torch.${maximum|minimum}($T, $T); torch.where($T $q $c, $T, $T); ($T $q $T)
            $T.clamp(-2, 3); $T / 2; $T.${floor|sign|isnan|logical_not|nan_to_num}()
            ($T.${sin|tanh|sigmoid}() * 4).round(); $T.masked_fill($T > 0, $n); $T % 3
            torch.add($T, $T, alpha=2); torch.addcmul($T, $T, $T); $n - $T; $t * $1
            torch.div($T, ${2|-3|$T}, rounding_mode=${'floor'|'trunc'})
            (($T > 0) ${&|^} ($T < 2))""",
    },
    "dtypes": {
        "T": "$T.to($y); $T.${float|double|long}(); $T.type_as($t); $T.to($y, copy=True)",
        "B": "$T.is_floating_point(); ($t.dtype == $y)",
    },
    "views": {
        "T": """$T.t(); $T.transpose($d, $d); $T[$s, $s]; $T[..., $s]; $T[$e]; $T[:, $e]
            $T.unsqueeze($d); $T.squeeze($d); $T.expand_as($T); $T.diagonal(${0|1|-1})
            $T.narrow($d, $e, ${0|1|2}); $T.unfold($d, 2, ${1|2}); $T.detach(); $T[None]
            $T.permute(${2, 0, 1|1, 0, 2|1, 2, 0}); $T.chunk(2, $d)[${0|-1}]""",
        "L": "list($T.chunk(2, $d)); list($T[:3].unbind(0)); list($T[..., :5].split(2, -1))",
    },
    "reshapes": {
        "T": """$T.reshape(-1); $T.flatten(${0|1|-2}); $T.contiguous(); $T.reshape_as($T)
            $t.reshape($1.size(-1), $1.size(0)); $T.t().reshape(-1); $T.reshape(${1, -1|-1, 1})
            $t.flatten().view($1.size()); $T.contiguous().view(-1); $T.t().contiguous()""",
        "B": "$T.is_contiguous()",
    },
    "ranks": {
        "T": "$T.squeeze(); $T.sum($I % 2); $T.unsqueeze($I % 2); torch.ones($K[:2]); $T[$T > 0]",
        "I": "$T.dim(); $T.size($I % 2)",
    },
    "reductions": {
        "T": """$T.sum($d); $T.sum($d, keepdim=True); $T.sum(); $T.${amax|amin}($d, ${True|False})
            $T.cumsum($d); $T.max($d)[${0|1}]; $T.argmin($d); ($T > 0).${any|all}($d)
            $T.sort(dim=$d, stable=True)[${0|1}]; $t - $1.amax($d, True)""",
    },
    "products": {
        "T": """$T @ $T; $T @ $T.t(); $T.t() @ $T; $T @ self.weight; $t @ $t.t()
            F.linear($T, self.weight, self.bias); ($T @ self.weight).relu()
            ($t[None].expand(2, -1, -1) @ self.weight).flatten(0, 1) + self.bias
            F.conv1d($T[:, None], self.bias[None, None, :3], padding=1)[:, 0]
            F.max_pool1d($T, 2, 1)""",
    },
    "autocast": {"T": "$T @ self.weight; $t @ $t.t(); F.linear($T, self.weight, self.bias)"},
    "copies": {
        "T": """torch.cat([$T, $T[:3]]); torch.cat([$T, $T[..., :2]], -1); torch.stack([$T, $T], $d)
            torch.${cat|stack}($L[:3], $d); $T.flip($d); $T.roll($c, $d); $T.${tril|triu}($c)
            F.pad($T, [${0|1|-1}, ${0|2}]); $T.index_select($d, $x); $T[$x]; $T[:, $x]
            $T[:2].repeat(2, 1); $t.gather($d, ($1 > 0).long())""",
    },
    "creation": {
        "T": """torch.${zeros|ones}_like($T); torch.full_like($T, $c); torch.arange($t.size($d))
            torch.zeros($t.size(), dtype=$y); $t.new_ones([$t.size($d), 1]); torch.tensor($K)
            torch.tensor($R); torch.eye($t.size($d)); torch.full([$t.size($d)], $n)""",
    },
    "numbers": {
        "I": """${min|max}($I, $I); abs($I); (-$i); ($I // ($I * 2))
            ($I % ((($I & 7) + 2) * ${1|-1})); $T.numel()
            int(($T > 0).sum()); int($T.flatten()[$e]); ($I if $B else $I); ($I & 3); len($T)
            int($B)""",
        "R": "float($T.sum()); float($T.flatten()[$e]); ($R / 2); ($R if $B else $R); ($R * $I)",
        "B": """bool(($T > $c).${any|all}()); ($R $q $R); bool($T.sum() > 0)
            (list($t.size()) == $K)""",
        "S": "$i ${+=|-=} $I; $r += $R; assert $I != 4, 'four'",
    },
    "sizes": {
        "T": "$t[$I:$I]; $t[..., $I:$I:${1|2|3}]; $t.narrow($d, $I, $I); torch.cat([$t, $t[$I:]])",
        "I": """$t.size($d); len($t[$I:$I]); ($i * $c + $c); ($i ${+|-|*} $i)
            ${min|max}($i, $c); (($I + $c) // ${2|4}); ($i ${>>|<<} ${1|2})""",
        "B": "($i $q $i); ($i * $c + $c $q $I); ($t.size($d) $q $I); ($b ${and|or} $B)",
        "S": "assert $I $q $I",
    },
    "writes": {
        "T": "$T.add_($T); $T.mul_(2); $T.relu_()",
        "S": """$T.${add_|sub_|mul_|copy_}($T); $t.${add_|sub_|mul_|copy_}($T); $t.add_($n)
            $T.${zero_|neg_|relu_|abs_}(); $T.fill_($n); $t ${+=|-=|*=} $T; $t[$s] = $T[$s]
            $t[$s] = $n; $t[$e] = $T; $t[..., $s] += $n; $t[:, $e] = $T; $t.clamp_(-1, 2)
            $t[1:] = $1[:-1] ${+|*} 2; $t.copy_($1.flip($d)); $t -= $1.sum($d, keepdim=True)
            $t[$e, $e] = $n; $t[$e] += $1[$e] * 2; $t.add_($1[:1] * 2)""",
    },
    "scatters": {
        "S": """$t.masked_fill_($T > 0, $n); $t[$1 $q $c] = $n; $t[$x] = $n; $t[:, $x] += 1
            $t.index_add_($d, idx, $1.index_select($2, idx)); $t.index_fill_($d, $x, $c)
            $t.scatter_add_($d, ($1 > 0).long(), $1 * 2); $t.cumsum_($d); $t.tril_()""",
    },
    "lists": {
        "T": "$l[$e]; $l[$e]; first_positive($L, $T); $l.pop()",
        "I": "len($L); len($K); $k[$e]; sum($K)",
        "B": "($I in $K); (len($l) > $c); ($l is $l)",
        "L": """$l[$s]; ($l[:2] + $L); [each * 2 for each in $l]; ($l if $B else $L); list($l)
            [$t for _ in range($I % 3)]; torch.jit.annotate(List[Tensor], [])""",
        "K": "$k[$s]; [each + $i for each in $k]; sorted($K); ($k if $B else $K)",
        "S": """$l.append($T); $l.append($T); $l[$e] = $T; $l.insert($c, $T); $l.reverse()
            $l.extend($L[:2]); $k.append($I); $k[$e] = $I; $l.pop(${0|-1}); $k.clear()""",
    },
    "optionals": {
        "T": "either($O, $T)",
        "B": "($o is ${None|not None})",
        "O": "None; $T; ($T if $B else None); ($o if $B else $O)",
    },
    "records": {
        "T": "$p[0]; $m[$w]; $m.get($w, $T); $h.held; $h.swap($T)",
        "I": "$p[1]; len($m); $h.count",
        "B": "($w in $m)",
        "L": "list($m.values())",
        "P": "($T, $I); ($p if $B else $P)",
        "M": "{'a': $T}; {'a': $T, $w: $T}; ($m if $B else $M)",
        "H": "Holder($T, $I); ($h if $B else $H)",
        "S": "$m[$w] = $T; $h.held = $T; $h.count += $I; $t, $i = $P; $t, $t = $2, $1",
    },
}

# The steps of a hazard: a tensor is read, then written under another name, and what was read is
# used after that. `#` is the tensor of the step before, and `%%` the variable that a step defines.
HAZARD = {
    "source": "%% = $t * 2; %% = $t + $t; %% = $T.clone(); %% = $t.t() + 1; %% = $t",
    "alias": """%% = #.t(); %% = #[$s]; %% = #[..., $s]; %% = #[$e]; %% = #.float(); %% = #[None]
        %% = #.reshape(-1); %% = #.flatten(); %% = #.contiguous(); %% = #.t().reshape(-1)
        %% = # if $b else #.neg(); %% = #.neg() if $b else #; %% = $t if $B else #
        %% = [#.neg(), #][$i % 2]; %% = first_positive([#], $t); %% = {'a': #, $w: #.neg()}['a']
        %% = either(# if $b else None, #.neg()); %% = [# for _ in range(count + 1)][-1]
        %% = (Holder(#, 0) if $b else Holder(#.neg(), 1)).swap($t)
        %% = #.neg()\\for _ in range(count):\\    %% = #
        %% = #\\for _ in range(count):\\    %% = %%[${:|1:}] if $b else %% + 1
        %% = #.neg()\\for _ in range(count):\\    %% = #\\    if $b:\\        break""",
    "read": """# * 2; # + $t; #.neg().t(); (# + 1)[$s]; #.flip($d); #.sum($d); # @ #.t()
        #[$x]; torch.cat([#, #]); F.pad(#, [1, 0]); #.reshape(-1) + 1
        #.contiguous() - 1; #.clone(); torch.where(# > 0, #, $t); F.max_pool1d(#, 2, 1)""",
    "product": "# @ self.weight; #.t() @ #; (# @ #.t()).relu(); F.linear(# + 1, $t); $t @ #.t()",
    "write": """#.add_(1); #.mul_(2); #.copy_($t); #[$e] = 3; #[..., $s] -= 1; #.add_($T); #.relu_()
        #[$x] = -1; #.neg_(); if $b:\\    #.add_(1); for _ in range(count):\\    #.sub_(1)""",
}


def listed(text: str) -> list[str]:
    """Semicolons and lines part the forms. A backslash ends a line within one."""
    parts = text.replace("\n", ";").split(";")
    return [form.strip().replace("\\", "\n") for form in parts if form.strip()]


def forms(families: list[str], kind: str) -> list[str]:
    return [form for name in families for form in listed(FAMILIES[name].get(kind, ""))]
