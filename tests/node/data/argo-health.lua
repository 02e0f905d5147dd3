-- Runs a health check as Argo CD does: with `obj` set, and none of the optional libraries.
-- Usage: lua argo-health.lua CHECK <OBJECT, where OBJECT is a chunk that returns a table.
local check = assert(loadfile(arg[1]))
local object = assert(loadstring(io.read("*a")))()
getmetatable("").__index = nil
setfenv(check, { obj = object, ipairs = ipairs, pairs = pairs, type = type, tostring = tostring })
local health = check()
io.write(health.status, "\n", health.message)
