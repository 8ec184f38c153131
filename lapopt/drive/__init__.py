"""Driving in time: simulation, road coupler, tracker, online speed profile and local planner."""
