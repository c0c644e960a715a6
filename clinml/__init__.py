"""clinml"""
