/** Operators that do alike have one colour. */

export type Family =
  "layer" | "activation" | "norm" | "pool" | "shape" | "math" | "control" | "other";

const PATTERNS: [Family, RegExp][] = [
  ["control", /^(If|Loop|Scan|SequenceMap|if|switch|merge)$|^readers\.|^external_source/],
  ["layer", /Conv|Gemm|MatMul|Attention|LSTM|GRU|RNN|Einsum|Linear$|^decoders\./i],
  [
    "activation",
    /Relu|Gelu|Elu$|Selu|Sigmoid|Tanh|Soft(max|plus|sign)|Swish|Mish|Clip|Erf|^random/i,
  ],
  ["norm", /Norm|LRN|Dropout|Quantize|color|bright|contrast|hsv|hue|saturation/i],
  ["pool", /Pool|Reduce|Resize|Upsample|Arg(Max|Min)|TopK|crop|warp|rotate/i],
  [
    "shape",
    /shape|Transpose|squeeze|Flatten|Concat|Split|Slice|Gather|Scatter|Expand|Tile|Pad|Cast|Identity|Constant|Range|Reformat|flip|select/i,
  ],
  [
    "math",
    /^(Add|Sub|Mul|Div|Pow|Sqrt|Exp|Log|Neg|Abs|Min|Max|Sum|Mean|Where|Equal|Less|Greater|And|Or|Not|PointWise)/,
  ],
];

const known = new Map<string, Family>();

export function familyOf(op: string): Family {
  let family = known.get(op);
  if (!family) {
    family = PATTERNS.find(([, pattern]) => pattern.test(op))?.[0] ?? "other";
    known.set(op, family);
  }
  return family;
}
