apiVersion: v2
name: database
description: A chart that keeps its generated password with lookup, and has no labels
version: 1.0.0
