import { answer, report } from "./report";

const token = new URLSearchParams(location.search).get("token") ?? "";

export class Refusal extends Error {
  /** "file" asks for the user's consent, to be sent back as `seen`. */
  conflict?: "file" | "revision";
  seen?: string;

  constructor(reply: { error: string; conflict?: "file" | "revision"; seen?: string }) {
    super(reply.error);
    this.conflict = reply.conflict;
    this.seen = reply.seen;
  }
}

export class Unreachable extends Error {
  constructor() {
    super(
      "The server does not answer. Start it again, and open the address that it prints. " +
        "Your unsaved work is kept.",
    );
  }
}

async function request(path: string, options: RequestInit): Promise<Response> {
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(`/_/${path}`, { ...options, headers }).catch((error) => {
    throw options.signal?.aborted ? error : new Unreachable();
  });
  if (response.status === 401) throw new Unreachable();
  if (response.ok) return response;
  const isJson = response.headers.get("Content-Type")?.includes("json");
  throw new Refusal(isJson ? await response.json() : { error: await response.text() });
}

export async function ask<T>(name: string, given: Record<string, unknown> = {}): Promise<T> {
  if (report) return answer(report, name, given) as T;
  return (await request(`ask/${name}`, { method: "POST", body: JSON.stringify(given) })).json();
}

export interface Progress {
  work: string;
  share: number | null;
}

/** Aborting `signal` stops the work on the server too. */
export async function stream<T>(
  name: string,
  given: object,
  signal: AbortSignal,
  onProgress: (progress: Progress) => void,
): Promise<T> {
  const body = JSON.stringify(given);
  const response = await request(`job/${name}`, { method: "POST", body, signal });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let part = await reader?.read(); part?.value; part = await reader?.read()) {
    const lines = part.value.split("\n");
    lines[0] = pending + lines[0];
    pending = lines.pop() ?? "";
    for (const message of lines.map((line) => JSON.parse(line))) {
      if ("result" in message) return message.result;
      if ("error" in message) throw new Refusal(message);
      onProgress(message);
    }
  }
  throw new Unreachable();
}

export async function upload(file: File): Promise<{ key: string; name: string }> {
  const path = `upload?name=${encodeURIComponent(file.name)}`;
  return (await request(path, { method: "POST", body: file })).json();
}

export function offer(content: Blob, name: string) {
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(content),
    download: name.replace(/[^\p{L}\p{N}._-]+/gu, "_").replace(/^[._]+/, ""),
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export async function download(file: { key: string }, name: string) {
  offer(await (await request(`download/${file.key}`, {})).blob(), name);
}
