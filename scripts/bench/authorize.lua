-- For wrk: asks to run a tool with each key in turn. Arguments: a file of keys, and the seconds to send for.
local ffi = require("ffi")
ffi.cdef([[
  typedef struct { long seconds; int microseconds; int padding; } bench_time;
  int gettimeofday(bench_time *time, void *zone);
]])
local time = ffi.new("bench_time")

local function now()
  ffi.C.gettimeofday(time, nil)
  return tonumber(time.seconds) + time.microseconds / 1e6
end

local threads, requests, turn, deadline = {}, {}, 0, nil

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  local body = '{"tool":"stripe/refund","arguments":{"charge":"ch_1042","amount":8400}}'
  for key in io.lines(args[1]) do
    local headers = { ["Authorization"] = "Bearer " .. key, ["Content-Type"] = "application/json" }
    table.insert(requests, wrk.format("POST", "/v1/authorize", headers, body))
  end
  seconds = tonumber(args[2])
  deadline = now() + seconds
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

-- Past the deadline each connection goes quiet, so that none is cut off with a request unanswered.
function delay()
  return now() < deadline and 0 or 3600 * 1000
end

function done(summary, latency)
  local errors = summary.errors
  local allowed = summary.requests - errors.status
  print(string.format("result: %d decisions a second; latency %.1f ms median, %.1f ms at p99",
    allowed / threads[1]:get("seconds"), latency:percentile(50) / 1000, latency:percentile(99) / 1000))
  print(string.format("allowed: %d", allowed))
  print(string.format("failed: %d", errors.status + errors.connect + errors.read + errors.write + errors.timeout))
end
