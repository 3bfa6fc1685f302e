// recalld for Oh-My-Pi. It only translates: each event becomes the Claude Code hook event that means the same,
// and the Claude Code plugin's script answers it.

import { spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const PLUGIN = fileURLToPath(new URL("../claude-code", import.meta.url));
const OWN_TOOL = "mcp__recalld_";
// Less than the 30 s after which Oh-My-Pi gives a handler up and blocks the tool.
const HOOK_MILLISECONDS = 27_000;

// Each subagent loads the extension again, and finds its parent here by the session's file.
const sessions = (globalThis[Symbol.for("recalld.sessions")] ??= new Map());

/** Never rejects, since an error in `tool_call` would block the tool. */
function runHook(event, folder, direct) {
  return new Promise((resolve) => {
    const child = spawn("/bin/sh", [`${PLUGIN}/scripts/hook.sh`, ...(direct ? ["direct"] : [])], {
      env: { ...process.env, CLAUDE_PROJECT_DIR: folder, CLAUDE_PID: String(process.pid) },
      stdio: ["pipe", "pipe", "ignore"],
      timeout: HOOK_MILLISECONDS,
    });
    const output = [];
    child.stdout.on("data", (chunk) => output.push(chunk));
    child.stdin.on("error", () => {});
    child.on("error", () => resolve(""));
    child.on("close", () => resolve(Buffer.concat(output).toString()));
    child.stdin.end(JSON.stringify(event));
  })
    .then(JSON.parse)
    .catch(() => ({}));
}

/** A tool call as Claude Code would report it, so that one rule covers both clients. */
function asClaudeCall({ toolName, toolCallId, input }) {
  const call = { tool_name: toolName, tool_input: input, tool_use_id: toolCallId, tool_paths: input?.paths };
  const skill = toolName === "read" && /^skill:\/\/([^/:]+)$/.exec(input?.path ?? "");
  if (skill) return { ...call, tool_name: "Skill", tool_input: { skill: skill[1] } };
  if (toolName.startsWith(OWN_TOOL)) return { ...call, tool_name: toolName.replace(OWN_TOOL, `${OWN_TOOL}_`) };
  return call;
}

/** An MCP tool is used through a path. A call to one is then reported a second time, as itself. */
const isMcpPath = ({ toolName, input }) => ["read", "write"].includes(toolName) && /^xd:\/\/mcp__/.test(input?.path);

const asMessage = (content) => ({ customType: "recalld", content, display: false });

function tellUser(ctx, { systemMessage }) {
  if (systemMessage && ctx.hasUI) ctx.ui.notify(systemMessage, "warning");
  else if (systemMessage) console.error(systemMessage);
}

const confirmCall = (ctx, reason, { toolName, input }) =>
  ctx.hasUI && ctx.ui.confirm(`Allow ${toolName}?`, `${reason}\n\n${JSON.stringify(input, null, 1).slice(0, 2000)}`);

export default async function recalld(pi) {
  // Oh-My-Pi looks for skills and commands before a session starts, so they are fetched as it loads.
  const preload = { hook_event_name: "SessionStart", source: "preload", client: "omp" };
  const preloaded = sessions.size ? {} : await runHook(preload, process.cwd(), true);
  let identity = {};
  let folder = process.cwd();
  // Whether a call of this turn was stopped, so that the end of the turn matters.
  let isHolding = false;

  async function send(name, ctx, fields = {}, direct = false) {
    const event = { hook_event_name: name, client: "omp", cwd: ctx.cwd, model: ctx.model?.id, ...identity, ...fields };
    const answer = await runHook(event, folder, direct);
    tellUser(ctx, answer);
    return answer.hookSpecificOutput ?? {};
  }

  async function begin(ctx, source) {
    identity = { session_id: ctx.sessionManager.getSessionId() };
    folder = ctx.cwd;
    sessions.set(ctx.sessionManager.getSessionFile(), { identity, folder });
    await send("SessionStart", ctx, { source }, true);
  }

  pi.on("session_start", async (_, ctx) => {
    tellUser(ctx, preloaded);
    const manager = ctx.sessionManager;
    const parentFile = manager.getHeader()?.parentSession;
    const parent = parentFile && sessions.get(parentFile);
    if (!parent) return begin(ctx, sessions.size ? "fork" : "startup");
    identity = { session_id: parent.identity.session_id, agent_id: manager.getSessionId() };
    folder = parent.folder;
    sessions.set(manager.getSessionFile(), { identity, folder });
  });

  async function changeSession(event, ctx) {
    await send("SessionEnd", ctx, { reason: "clear" });
    await begin(ctx, { new: "clear", resume: "resume" }[event.reason] ?? "fork");
  }
  pi.on("session_switch", changeSession);
  pi.on("session_branch", changeSession);

  pi.on("session_shutdown", async (_, ctx) => {
    if (!identity.agent_id) await send("SessionEnd", ctx, { reason: "other" });
  });

  pi.on("session_compact", async (_, ctx) => {
    // An idle session gets its notice with the next prompt.
    const isIdle = ctx.isIdle();
    const { additionalContext } = await send(isIdle ? "PreCompact" : "SessionStart", ctx, { source: "compact" });
    if (additionalContext) pi.sendMessage(asMessage(additionalContext), { deliverAs: "steer" });
  });

  pi.on("input", async ({ text }, ctx) => {
    const command = /^\/(?:skill:)?([\w-]+)(?:\s|$)/.exec(text);
    if (command) await send("UserPromptExpansion", ctx, { command_name: command[1] });
  });

  pi.on("before_agent_start", async ({ prompt }, ctx) => {
    const { additionalContext } = await send(identity.agent_id ? "SubagentStart" : "UserPromptSubmit", ctx, { prompt });
    return additionalContext ? { message: asMessage(additionalContext) } : undefined;
  });

  pi.on("tool_call", async (event, ctx) => {
    if (isMcpPath(event)) return undefined;
    const call = asClaudeCall(event);
    const { permissionDecision: decision, permissionDecisionReason: reason } = await send("PreToolUse", ctx, call);
    if (decision === "deny" || (decision === "ask" && !(await confirmCall(ctx, reason, event)))) {
      isHolding = true;
      return { block: true, reason: decision === "ask" ? `${reason}\nThe user did not approve it.` : reason };
    }
    if (!event.toolName.startsWith(OWN_TOOL)) return undefined;
    // Oh-My-Pi sends no _meta, so this ties the call to its session.
    const input = { ...event.input, _toolUseId: event.toolCallId };
    if (!ctx.hasUI || !event.toolName.includes("rule")) return { input };
    return { input: { ...input, _unapproved: !(await isApproved(ctx, call)) } };
  });

  /** Oh-My-Pi refuses MCP elicitation, so its own dialog asks. A question that cannot be had is no yes. */
  async function isApproved(ctx, call) {
    const { message, state } = await send("ApprovalQuestion", ctx, call, true);
    if (!message || !(await ctx.ui.confirm("recalld", message))) return false;
    await send("ApprovalAnswer", ctx, { ...call, tool_input: { state, yes: true } }, true);
    return true;
  }

  pi.on("tool_result", async (event, ctx) => {
    if (event.isError) await send("PostToolUseFailure", ctx, asClaudeCall(event));
  });

  pi.on("turn_end", async (_, ctx) => {
    if (isHolding) await send("PostToolBatch", ctx);
    isHolding = false;
  });

  for (const file of readdirSync(`${PLUGIN}/commands`)) {
    const [, head, body] = readFileSync(`${PLUGIN}/commands/${file}`, "utf8").split(/^---\n/m);
    const name = `recalld:${file.replace(/\.md$/, "")}`;
    pi.registerCommand(name, {
      description: /^description: (.*)/m.exec(head)[1],
      async handler(words, ctx) {
        const command = { command_name: name, command_args: words };
        const { additionalContext } = await send("UserPromptExpansion", ctx, command);
        // A command that the hook has carried out needs nothing of the model.
        if (additionalContext) pi.sendMessage(asMessage(additionalContext));
        else pi.sendUserMessage(body.replaceAll("$ARGUMENTS", () => words));
      },
    });
  }
}
